"""Daily limits, and the pause."""

import asyncio

import pytest

from bot.config.settings import ModelSettings
from bot.domain import voice
from bot.domain.messages import Usage
from bot.providers.prices import look_up
from tests.fakes.model import Paced, Say, Stall
from tests.stories.talk import Panel
from tests.stories.test_schedules import report, schedule, soon
from tests.stories.world import HOUR, one_platform

DEAR = {"price": {"input": 1000, "output": 1000}}
"""A dollar for a thousand tokens."""


async def test_r5_a_loop_stops_at_the_daily_limit_which_survives_a_restart_until_an_owner_raises_it(
    new_team, world
):
    team = new_team
    await world.start(model=DEAR, limits={"dollars_per_person_per_day": 5})
    talk, other = team.thread(), team.thread()
    talk.otherwise = talk.search("again")
    await talk.ask(team.ann, "Keep looking")
    notice = await talk.panel("Raise limit")
    asked = len(talk.requests)
    assert "of $5.00" in notice.post.text and 1 < asked < 20 and len(talk.texts) == 1

    await world.restart()
    await other.ask(team.ann, "Hello")
    await other.shows("today's limit")
    await team.thread().exchange(team.bob, "Hello", "Hello, Bob.")
    await notice.press(team.ada, "Raise limit")
    await team.told(team.ada, voice.OWNERS_ONLY)
    no_such_turn = f"{notice.buttons['Raise limit']}000"
    await team.fake.click(team.olga.id, notice.post, no_such_turn)
    await team.told(team.olga, voice.BUTTON_SPENT)
    assert len(talk.requests) == asked and other.requests == []

    talk.plan("Found it.")
    await notice.press(team.olga, "Raise limit")
    await talk.shows("Found it.")
    assert 'name="Ann"' in talk.requests[-1].last.rpartition("<speaker")[2]
    await talk.say(team.ann, "!usage")
    assert "Everyone" not in (await talk.shows("of $10.00")).text


@one_platform
async def test_a_guests_limit_is_small_and_starts_over_the_next_day(new_team, world):
    team, world.clock.behind = new_team, 24 * HOUR
    await world.start(model=DEAR)
    talk = team.thread(guests=True)
    await talk.exchange(team.gil, "Hello", "Hello, Gil.")
    await talk.ask(team.gil, "More")
    await talk.shows("of $0.50")
    world.clock.advance(24 * HOUR)
    await talk.exchange(team.gil, "More", "A new day.")


@one_platform
async def test_the_total_and_linked_accounts_are_counted_together(new_team, world):
    team = new_team
    limits = {"dollars_per_person_per_day": 0.01, "dollars_per_day": 1000}
    await world.start(model=DEAR, limits=limits, people={"same": [[team.ann.key, team.bob.key]]})
    await team.thread().exchange(team.ann, "Hello", "Hello.")
    await (talk := team.thread()).ask(team.bob, "Hello")
    await talk.shows("today's limit:")
    await world.restart(limits={"dollars_per_day": 0.01})
    await (talk := team.thread()).ask(team.olga, "Hello")
    await talk.shows("for everyone together")


@one_platform
async def test_a_schedule_has_a_limit_of_its_own(new_team, world):
    talk = new_team.thread()
    talk.otherwise = talk.search("again")
    schedule(world, talk, new_team.ann, at=soon(world, -1))
    await world.start(model=DEAR)
    await report(talk, "of $5.00")
    notice = Panel(new_team.fake, await new_team.fake.post_with("of $5.00", talk.place))
    await notice.press(new_team.olga, "Raise limit")
    await talk.shows("I stopped at today's limit")
    await talk.say(new_team.ann, "!usage")
    await talk.shows("$0.00 of $10.00")


@one_platform
@pytest.mark.parametrize("how", ["compaction", "stop"])
async def test_summaries_and_stopped_calls_cost_too(team, world, how):
    await world.restart(model=DEAR)
    talk = team.thread()
    if how == "stop":
        await talk.ask(team.ada, "Think", Stall(Say("Never said.")))
        await talk.asked(1)
    else:
        await talk.exchange(team.ann, "Hello", "Hello.")
    await talk.say(team.ada, "!stop" if how == "stop" else "!compact")
    await team.settled()
    await talk.say(team.ada, "!usage")
    assert "used $0.00" not in (await talk.shows("Today you have")).text


@one_platform
async def test_a_model_with_no_known_price_is_capped_in_tokens(new_team, world):
    del world.config["model"]["price"]
    await world.start(limits={"unpriced_tokens_per_dollar": 10})
    talk = new_team.thread()
    await talk.exchange(new_team.ann, "Hello", "Hello.")
    await talk.ask(new_team.ann, "More")
    await talk.shows("of 100 tokens")


async def test_a_listed_model_is_priced_by_its_cache_reads_and_writes_and_its_size():
    prices = await look_up(ModelSettings(api="anthropic", name="claude-sonnet-4-5"))
    thousand = [Usage(input=1000), Usage(output=1000), Usage(cache_read=1000), Usage(cache_write=1000)]
    assert [prices.cost(usage, None, 1) for usage in thousand] == pytest.approx(
        [0.003, 0.015, 0.0003, 0.00375]
    )
    assert prices.cost(Usage(input=1_000_000), None, 1) == pytest.approx(6)


async def test_a_pause_holds_all_work_also_over_a_restart_and_loses_none(team, world):
    running, waiting, desk = team.thread(), team.thread(), team.thread()
    gate = running.gate()
    await running.ask(team.ann, "Look", gate.call, "For Ann.")
    await gate.reached()
    await desk.ask(team.ada, "!pause")
    await desk.shows(voice.OWNERS_ONLY)
    await desk.ask(team.olga, "!pause")
    await desk.shows(voice.NOW_PAUSED)
    gate.open()
    await waiting.ask(team.bob, "Hello", "For Bob.")
    await waiting.shows(voice.PAUSED)
    await team.settled()
    await world.restart()
    await team.settled()
    assert len(running.requests) == 1 and waiting.requests == []

    await desk.ask(team.olga, "!resume")
    await running.shows("For Ann.")
    await waiting.shows("For Bob.")
    assert running.ran == ["slow_read"]


@one_platform
async def test_asking_in_many_threads_at_once_does_not_multiply_a_limit(new_team, world):
    team, go_on = new_team, asyncio.Event()
    await world.start(model=DEAR)
    talks = [team.thread(guests=True) for _ in range(10)]
    for talk in talks:
        await talk.ask(team.gil, "Write", Paced(Say("Here it is."), until=go_on, after=0))
    await team.heard()
    go_on.set()
    await team.settled()
    assert len(world.model.requests) == 1
    assert sum("today's limit" in talk.texts[0] for talk in talks) == 9


@one_platform
async def test_the_output_of_a_stopped_answer_is_charged(new_team, world):
    await world.start(model={"price": {"input": 0, "output": 1000}})
    talk = new_team.thread(guests=True)
    await talk.ask(
        new_team.gil, "Write", Paced(Say("word " * 1000, chunks=10), until=asyncio.Event(), after=9)
    )
    await talk.shows("word")
    await talk.say(new_team.gil, "!stop")
    await talk.ask(new_team.gil, "Again")
    await talk.shows("of $0.50")
