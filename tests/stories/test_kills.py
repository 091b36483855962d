"""What survives `kill -9` of the real process. The stories run side by side and share each kill."""

import asyncio
import re

import pytest
import pytest_asyncio

from bot.domain import voice
from tests.fakes.model import Say, Stall
from tests.stories.outages import Outages
from tests.stories.runners import Process
from tests.stories.world import PLATFORMS, opened

pytestmark = pytest.mark.timeout(240)
STORIES = {}


def story(function):
    STORIES[function.__name__] = function


@story
async def a1_t1_a_card_approved_after_a_kill_runs_once_in_its_own_thread(team, outage):
    talk = team.thread()
    await talk.ask(team.ann, "File it", talk.create("Fix the login"), "Filed.")
    card = await talk.card()
    async with outage():
        assert talk.ran == []
    await card.press(team.olga, "Approve")
    await talk.shows("Filed.")
    await card.settles("Approved by Olga. It ran.")
    assert talk.results == [f"created: Fix the login {talk.tag}"]

    async with outage():
        pass
    await card.press(team.olga, "Approve")
    await team.told(team.olga, "already settled")
    assert talk.ran == ["create Fix the login"]
    assert talk.texts == [card.post.text, "Filed."]
    assert team.fake.posts(talk.place) == []


@story
async def a4_an_owner_who_was_just_demoted_cannot_decide(team, outage):
    talk = team.thread()
    await talk.ask(team.ann, "File it", talk.create("Fix the login"), "Not filed.")
    card = await talk.card()
    async with outage():
        team.world.demote(team.omar)
    await card.press(team.omar, "Approve")
    await team.told(team.omar, "The call is still held")

    await card.press(team.olga, "Deny")
    await card.settles("Denied by Olga")
    await talk.shows("Not filed.")
    assert talk.ran == []


@story
async def d4_what_was_sent_during_downtime_is_answered_once_and_in_order(team, outage):
    new, dm, known = team.thread(), team.dm(team.ann), team.thread()
    await dm.exchange(team.ann, "Hello", "Hello, Ann.")
    await known.exchange(team.ann, "Hello", "Hello, Ann.")
    async with outage():
        await new.ask(team.ann, "A mention", "For the mention.")
        await dm.say(team.ann, "A DM", "For the DM.")
        await known.say(team.ann, "A reply", "For Ann.")
        await known.ask(team.bob, "Another reply", "For Bob.")
    await asyncio.gather(new.shows("For the mention."), dm.shows("For the DM."), known.shows("For Bob."))
    assert "A reply" in known.requests[1].last and "Another reply" in known.requests[2].last

    async with outage():
        for talk in new, dm, known:
            await talk.ask(team.ann, "The end", "Goodbye.")
    for talk in new, dm, known:
        await talk.shows("Goodbye.")
    assert new.texts == ["For the mention.", "Goodbye."]
    assert dm.texts == ["Hello, Ann.", "For the DM.", "Goodbye."]
    assert known.texts == ["Hello, Ann.", "For Ann.", "For Bob.", "Goodbye."]


@story
async def r3_a_write_cut_off_is_unknown_and_only_an_approval_repeats_it(team, outage):
    talk = team.thread()
    gate = talk.gate("slow_write")
    await talk.ask(team.ann, "Deploy", gate.call, gate.call, "Deployed.")
    await gate.reached()
    async with outage():
        gate.open()
    await talk.shows(voice.outcome_unknown("tracker.slow_write"))
    card = await talk.card()
    assert "unknown" in talk.results[0]
    assert voice.HELD_AS_REPEAT in card.post.text
    assert talk.ran == ["slow_write"]

    await card.press(team.olga, "Approve")
    await talk.shows("Deployed.")
    assert talk.ran == ["slow_write", "slow_write"]


@story
async def r3_a_message_that_dies_three_times_is_set_aside(team, outage):
    talk = team.thread()
    gate = talk.gate()
    await talk.ask(team.ann, "Read the cursed file", *[gate.call] * 3)
    for attempt in 1, 2, 3:
        await gate.reached(attempt)
        async with outage():
            pass
    await talk.shows(voice.SET_ASIDE)

    await talk.exchange(team.ann, "Something else, then", "Gladly.")
    assert talk.texts == [voice.SET_ASIDE, "Gladly."]
    assert talk.ran == ["slow_read"] * 3


@story
async def r4_a_message_during_recovery_waits_for_the_resumed_turn(team, outage):
    talk = team.thread()
    gate = talk.gate()
    await talk.ask(team.ann, "Look into it", talk.search("login"), gate.call, gate.call, "For Ann.")
    await gate.reached()
    async with outage():
        pass
    await talk.marked(await talk.ask(team.bob, "Me next", "For Bob."))
    await gate.reached(2)
    assert len(talk.requests) == 3
    gate.open()

    await talk.shows("For Bob.")
    assert talk.texts == ["For Ann.", "For Bob."]
    assert "Me next" not in talk.requests[3].text
    assert talk.ran == ["search login", "slow_read", "slow_read"]


@story
async def a_stop_button_from_before_the_kill_is_tidied_away(team, outage):
    talk = team.thread()
    gate = talk.gate()
    await talk.ask(team.ann, "Look into it", gate.call, "Found.")
    await talk.panel("Stop")
    async with outage():
        gate.open()
    await talk.shows("Found.")
    await talk.no_buttons()
    assert [post.text for post in talk.posts] == ["Found."]


@story
async def a_stopped_turn_stays_stopped(team, outage):
    talk = team.thread()
    await talk.ask(team.ann, "Write an essay", Stall(Say("Never finished.")))
    await talk.asked(1)
    await talk.say(team.ann, "!stop")
    await talk.shows("Stopped by Ann")
    async with outage():
        pass
    await talk.exchange(team.ann, "Still there?", "Yes.")
    assert talk.texts == [voice.stopped("Ann", []), "Yes."]


@story
async def a_steer_that_was_accepted_reaches_the_resumed_turn(team, outage):
    talk = team.thread()
    gate = talk.gate()
    await talk.ask(team.ann, "Look into it", gate.call, "Both noted.")
    await gate.reached()
    await talk.marked(await talk.say(team.ann, "and the logout too"))
    async with outage():
        gate.open()
    await talk.shows("Both noted.")
    assert re.findall("Look into it|logout too", talk.requests[-1].text) == ["Look into it", "logout too"]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def outcomes(tmp_path_factory, tracker):
    async with opened(tmp_path_factory.mktemp("kills"), tracker, Process) as world:
        await world.start()
        outage = Outages(world)
        teams = world.teams.items()
        yield await outage.run({(s, p): STORIES[s](team, outage) for s in STORIES for p, team in teams})


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("name", STORIES)
def test_across_a_kill(outcomes, name, platform):
    outcomes[name, platform].result()
