"""A replica is cut off or leaves, or the database restarts."""

import asyncio

import pytest

from tests.fakes.model import Say, Stall
from tests.stories.world import one_platform


async def test_a_write_under_way_on_a_lost_replica_is_unknown_and_that_replica_adds_nothing(
    new_team, replica
):
    team, talk = new_team, new_team.thread()
    lost = await replica()
    await talk.ask(team.ann, "Deploy", (gate := talk.gate("slow_write")).call, "Please check the deploy.")
    await gate.reached()
    await talk.panel("Stop")
    await replica()

    lost.wire.cut()
    gate.open()
    await talk.shows("outcome is unknown")
    lost.wire.mend()
    await lost.idle()
    await talk.exchange(team.ann, "Thanks", "You are welcome.")
    await talk.no_buttons()
    assert talk.ran == ["slow_write"] and talk.texts[1:] == ["Please check the deploy.", "You are welcome."]


@one_platform
async def test_a_replica_that_wakes_with_a_call_in_hand_does_not_make_it(new_team, replica):
    team, talk = new_team, new_team.thread()
    lost, write = await replica(), talk.gate("slow_write")
    await talk.ask(
        team.ann, "Deploy", Stall(write.call, until=(go_on := asyncio.Event())), "Nothing to deploy."
    )
    await talk.asked(1)
    await replica()

    lost.wire.cut()
    go_on.set()
    await talk.shows("Nothing to deploy.")
    lost.wire.mend()
    await lost.idle()
    await talk.no_buttons()
    assert talk.ran == [] and talk.texts == ["Nothing to deploy."]


@one_platform
@pytest.mark.parametrize("delayed", ["request", "response"])
async def test_a_post_that_lands_late_leaves_one_copy(new_team, replica, delayed):
    team, talk, arrived, go_on = new_team, new_team.thread(), asyncio.Event(), asyncio.Event()
    lost = await replica()
    channel = lost.app.services.connections.channels["slack"]
    post = channel.post

    async def slowly(*arguments):
        sent = await post(*arguments) if delayed == "response" else None
        arrived.set()
        await go_on.wait()
        return sent or await post(*arguments)

    channel.post = slowly
    await talk.ask(team.ann, "!help")
    await arrived.wait()
    other = await replica()
    lost.wire.cut()
    await other.said("Taking over")
    await other.idle()
    assert len(talk.texts) == 1

    go_on.set()
    lost.wire.mend()
    await lost.idle()
    await team.fake.until(lambda: team.fake.calls["delete"] == (delayed == "request"))
    await talk.exchange(team.ann, "Hello", "Hello.")
    assert len(talk.texts) == 2


async def test_a_rolling_restart_hands_over_the_gateway_and_what_is_unfinished(new_team, replica):
    team, talk = new_team, new_team.thread()
    old = await replica(limits={"drain_seconds": 0.1}, replicas={"lease_seconds": 60})
    await talk.ask(team.ann, "Think", Stall(Say("Never finished.")), "Thought.")
    await talk.asked(1)
    await replica()

    await old.stop()
    assert team.fake.online
    await team.dm(team.bob).exchange(team.bob, "Hello", "Hello, Bob.")
    await talk.shows("Thought.")
    await talk.no_buttons()
    assert talk.texts == ["Thought."]


@one_platform
async def test_a_restart_of_the_database_costs_no_lease_and_no_message(new_team, world, replica, postgres):
    team, talk, meanwhile = new_team, new_team.thread(), new_team.thread()
    world.expects_traceback = True  # Bolt logs the event that could not be stored.
    await replica()
    await talk.ask(team.ann, "Deploy", (gate := talk.gate("slow_write")).call, "Deployed.")
    await gate.reached()
    other = await replica()

    await asyncio.to_thread(postgres.stop, crash=True)
    try:
        await meanwhile.ask(team.bob, "Hello", "Hello, Bob.")
        await asyncio.sleep(2)  # Longer than a lease.
        assert team.fake.unacked
    finally:
        postgres.start()
    await meanwhile.shows("Hello, Bob.")
    gate.open()
    await talk.shows("Deployed.")
    assert (
        talk.texts == ["Deployed."] and meanwhile.texts == ["Hello, Bob."] and "Taking over" not in other.log
    )
