"""Replicas that are all well."""

import asyncio

import pytest

from bot.domain import voice
from bot.domain.errors import SetupError
from tests.fakes.model import Paced, Say, Stall
from tests.stories.test_budgets import DEAR
from tests.stories.test_schedules import report, schedule, soon
from tests.stories.world import one_platform


async def test_a_full_replica_leaves_the_next_turn_to_one_with_a_free_slot(new_team, replica):
    """On Discord that one has no gateway, so it looks up, opens the thread and posts over REST."""
    team = new_team
    await replica(limits={"running_turns": 1})
    await replica()
    busy, talk = team.thread(), team.thread()
    await busy.ask(team.ann, "Wait", (gate := busy.gate()).call, "Waited.")
    await gate.reached()

    await talk.ask(team.bob, "File it", talk.create("Fix the login"), "Filed.")
    await (await talk.card()).press(team.olga, "Approve")
    await talk.shows("Filed.")
    gate.open()
    await busy.shows("Waited.")
    assert talk.ran == ["create Fix the login"] and busy.texts == ["Waited."]


@one_platform
@pytest.mark.parametrize("notifications_are_lost", [False, True])
async def test_a_steer_and_a_stop_reach_the_replica_with_the_turn(new_team, replica, notifications_are_lost):
    team, talk = new_team, new_team.thread()
    holder = await replica()
    await talk.ask(team.ann, "Look", (gate := talk.gate()).call, Stall(Say("Never finished.")))
    await gate.reached()
    await replica()
    holder.wire.loses_notifications = notifications_are_lost

    await talk.marked(await talk.say(team.ann, "In March"))
    await talk.panel("Stop")  # By now the holder has polled.
    await asyncio.sleep(0.3 * notifications_are_lost)
    gate.open()
    assert "In March" in (await talk.asked(2)).last
    await talk.say(team.ann, "!stop")
    await talk.shows("Stopped by Ann")
    await talk.no_buttons()
    assert len(talk.texts) == 1


@one_platform
async def test_a_replica_remembers_the_turns_that_another_took_in_between(new_team, replica):
    team, talk = new_team, new_team.thread()
    replicas = [await replica(), await replica()]
    for number in range(4):
        deaf, chosen = replicas if number % 2 else replicas[::-1]
        deaf.wire.loses_notifications, chosen.wire.loses_notifications = True, False
        chosen.gets_the_events()
        await talk.exchange(team.ann, f"Question {number}", f"Answer {number}.")
        await chosen.idle()
        assert all(f"Answer {earlier}." in talk.requests[-1].text for earlier in range(number))


@one_platform
async def test_a_budget_and_the_pause_hold_on_every_replica(new_team, replica):
    team, first, second = new_team, new_team.thread(), new_team.thread()
    one = await replica(model=DEAR, limits={"dollars_per_person_per_day": 0.01})
    await first.ask(team.ann, "Hello", Paced(Say("Hello there, Ann."), until=(go_on := asyncio.Event())))
    await first.asked(1)
    await replica()

    await second.ask(team.ann, "Hello")  # The call under way may use up what is left.
    await second.panel("Stop")
    go_on.set()
    await second.shows("today's limit")
    assert second.requests == []

    await first.say(team.olga, "!pause")
    await first.shows(voice.NOW_PAUSED)
    one.gets_the_events()
    await (talk := team.thread()).ask(team.bob, "Hello")
    await talk.shows(voice.PAUSED)


@one_platform
async def test_a_schedule_fires_once(new_team, world, replica):
    talk = new_team.thread()
    talk.plan("Three tickets closed.")
    schedule(world, talk, new_team.olga, at=soon(world, 2))
    replicas = await asyncio.gather(replica(), replica())
    await report(talk, "Three tickets closed.")
    for each in replicas:
        await each.idle()
    assert len(talk.requests) == len(new_team.fake.posts(talk.place)) == 1


@one_platform
async def test_a_replica_that_does_not_see_the_shared_folder_does_not_start(replica):
    await replica()
    with pytest.raises(SetupError, match="does not see the data folder that the others use"):
        await replica(data_dir="elsewhere")


@pytest.mark.parametrize("platform", ["discord"])
async def test_a_replica_without_the_gateway_learns_at_once_of_a_new_role(new_team, world, replica):
    await replica()
    standby = await replica()
    directory = standby.app.services.connections.channels["discord"].directory
    place, role = new_team.thread().place, new_team.fake.add_group("oncall", [new_team.ann.id])
    async with asyncio.timeout(10):
        while not await directory.groups(new_team.ann.key, new_team.fake.key(place), [role]):
            await asyncio.sleep(0.05)
    assert new_team.fake.gateway.identifies == 1
