"""Steering, queueing and stopping, and the limits on waiting."""

import asyncio
import re

from bot.domain import voice
from tests.fakes.model import Calls, Say, Stall
from tests.stories.world import one_platform


async def busy(talk, person, *steps, tool="slow_read"):
    """Start a turn for the person that stays in a tool call until the returned gate opens."""
    gate = talk.gate(tool)
    await talk.ask(person, "Look into it", gate.call, *steps)
    await gate.reached()
    return gate


async def test_a_steer_skips_the_calls_that_have_not_started(team):
    talk = team.thread()
    gate = talk.gate("slow_write")
    await talk.ask(team.ann, "Do both", Calls(gate.call, talk.gate("slow_write").call), "Changed course.")
    await gate.reached()
    await talk.marked(await talk.say(team.ann, "!steer only the first"))
    gate.open()

    await talk.shows("Changed course.")
    assert talk.results[0] == "opened" and "skipped" in talk.results[1].lower()
    assert "only the first" in talk.requests[1].last and "!steer" not in talk.requests[1].last
    assert talk.ran == ["slow_write"]


@one_platform
async def test_a_message_that_misses_the_last_boundary_is_still_answered_once(team):
    talk, finish = team.thread(), asyncio.Event()
    await talk.ask(team.ann, "First", Stall(Say("One."), until=finish))
    await talk.asked(1)
    await talk.marked(await talk.say(team.ann, "Second thought", "Two."))
    finish.set()
    await team.settled()
    assert talk.texts == ["One.", "Two."]
    assert talk.requests[1].text.count("Second thought") == 1


async def test_queue_waits_for_the_end_of_ones_own_turn_and_has_its_own_sign(team):
    talk = team.thread()
    gate = await busy(talk, team.ann, "First done.", "Second done.")
    steer = await talk.say(team.ann, "mind the details")
    queued = await talk.say(team.ann, "!queue then the other thing")
    await talk.marked(steer)
    await talk.marked(queued)
    assert steer.reactions != queued.reactions
    gate.open()

    await talk.shows("Second done.")
    assert "mind the details" in talk.requests[1].last and "other thing" not in talk.requests[1].text
    assert "then the other thing" in talk.requests[2].last


@one_platform
async def test_others_wait_in_order_and_only_consecutive_messages_merge(team):
    talk = team.thread()
    gate = await busy(talk, team.ann, "For Ann.", "For Bob.", "For Ada.", "For Bob again.")
    for person, text in (
        (team.bob, "!steer apple"),
        (team.bob, "banana"),
        (team.ada, "cherry"),
        (team.bob, "damson"),
    ):
        await talk.marked(await talk.ask(person, text))
    gate.open()

    await talk.shows("For Bob again.")
    turns = [re.findall("apple|banana|cherry|damson", request.last) for request in talk.requests[1:]]
    assert turns == [[], ["apple", "banana"], ["cherry"], ["damson"]]


async def test_stop_withdraws_its_speakers_queue_and_keeps_other_peoples(team):
    talk = team.thread()
    await busy(talk, team.ann)
    await talk.marked(await talk.say(team.ann, "!queue and then this"))
    await talk.marked(await talk.ask(team.bob, "Me next", "For Bob."))
    await talk.say(team.ada, "!stop")
    await team.settled()

    assert talk.texts == [voice.withdrew(1), voice.stopped("Ada", []), "For Bob."]
    assert "and then this" not in talk.requests[-1].text


async def test_a_lower_tier_cannot_stop_and_a_late_stop_misses_the_next_turn(team):
    talk = team.thread()
    first = await busy(talk, team.ada, "First done.")
    button = await talk.panel("Stop")
    await button.press(team.ann, "Stop")
    await team.told(team.ann, "can stop that turn")
    await talk.say(team.ann, "!stop")
    await talk.shows("can stop that turn")
    first.open()
    await talk.shows("First done.")

    second = await busy(talk, team.ada, "Second done.")
    await button.press(team.ada, "Stop")
    await team.told(team.ada, voice.NOTHING_TO_STOP)
    second.open()
    await talk.shows("Second done.")


@one_platform
async def test_a_write_that_outlasts_a_stop_is_unknown(team):
    talk = team.thread()
    await busy(talk, team.ann, tool="slow_write")
    await talk.say(team.ann, "!stop")
    await talk.shows("Stopped by Ann")
    await talk.shows(voice.outcome_unknown("tracker.slow_write"))
    await talk.exchange(team.ann, "Did it work?", "I don't know.")
    assert "unknown" in talk.results[0]


@one_platform
async def test_a_write_that_ends_just_after_a_stop_is_reported_as_run(team):
    talk = team.thread()
    gate = await busy(talk, team.ann, tool="slow_write")
    await talk.say(team.ann, "!stop")
    await team.heard()
    gate.open()
    await team.settled()
    assert talk.texts == [voice.stopped("Ann", ["tracker.slow_write"])]


async def test_an_edit_or_delete_takes_effect_only_while_the_message_waits(team):
    talk = team.thread()
    answered = await talk.exchange(team.ann, "Hello", "Hello, Ann.")
    gate = await busy(talk, team.ann, "For Ann.", "For Bob.")
    edited, deleted = await talk.ask(team.bob, "Order tea"), await talk.ask(team.ada, "Order cake")
    await talk.marked(deleted)
    await team.fake.change(edited, "Order coffee")
    await team.fake.change(deleted, None)
    await team.fake.change(answered, "Goodbye")
    await team.heard()
    gate.open()

    await team.settled()
    assert talk.texts == ["Hello, Ann.", "For Ann.", "For Bob."]
    assert re.findall(r"Order \w+|Goodbye", talk.requests[-1].text) == ["Order coffee"]


async def test_past_the_queue_limits_a_message_is_visibly_refused(new_team, world):
    await world.start(limits={"queued_per_person": 2, "queued_per_conversation": 3})
    team, talk = new_team, new_team.thread()
    talk.otherwise = "Done."
    gate = await busy(talk, team.ann)
    for text in "job 1", "job 2", "job 3":
        await talk.ask(team.bob, text)
    await talk.shows(voice.queue_full(own=True))
    for text in "job 4", "job 5":
        await talk.ask(team.ada, text)
    await talk.shows(voice.queue_full(own=False))
    await talk.say(team.bob, "!status")
    await talk.shows("3 messages")
    gate.open()

    await team.settled()
    assert re.findall(r"job (\d)", talk.requests[-1].text) == ["1", "2", "4"]


@one_platform
async def test_one_busy_person_cannot_starve_the_rest(new_team, world):
    await world.start(limits={"running_turns": 4})
    team, talks = new_team, [new_team.thread() for _ in range(6)]
    gates = [talk.gate() for talk in talks]
    for talk, gate in zip(talks, gates, strict=True):
        await talk.ask(team.ann, "Look into it", gate.call, "Done.")
    await gates[1].reached()

    await team.thread().exchange(team.bob, "A quick one", "At once.")
    assert [bool(talk.requests) for talk in talks] == [True, True, False, False, False, False]
    for talk, gate in zip(talks, gates, strict=True):
        gate.open()
        await talk.shows("Done.")


@one_platform
async def test_running_turns_are_capped_and_served_in_order(new_team, world):
    await world.start(limits={"running_turns": 1})
    team, talks = new_team, [new_team.thread() for _ in range(3)]
    gate = await busy(talks[0], team.ann, "Done.")
    for talk, person in zip(talks[1:], (team.bob, team.olga), strict=True):
        await talk.marked(await talk.ask(person, "Me next", "Done."))
    assert len(world.model.requests) == 1
    gate.open()

    await team.settled()
    assert world.model.requests == [request for talk in talks for request in talk.requests]
    assert [talk.texts for talk in talks] == [["Done."]] * 3
