import asyncio

import pytest

from tests.fakes.model import Say, Stall
from tests.fakes.platform import Break
from tests.stories.web import Api
from tests.stories.world import HOUR, one_platform


@pytest.mark.parametrize("platform", ["discord"])
async def test_a_standby_is_ready_for_as_long_as_it_reaches_the_database(world, replica):
    world.clock.behind = HOUR
    await replica()
    async with Api(world) as api:
        standby = await replica()
        assert (await api.nobody.get("/readyz")).json()["up"] == {"database": True, "discord": True}

        standby.wire.cut()
        world.clock.advance(1)
        answer = await api.nobody.get("/readyz")
        assert (answer.status_code, answer.json()["up"]["database"]) == (503, False)

        standby.wire.mend()
        await standby.app.services.db.run(lambda conn: None)
        world.clock.advance(1)
        assert (await api.nobody.get("/readyz")).status_code == 200


@pytest.mark.parametrize("platform", ["discord"])
async def test_a_standby_that_cannot_reach_discord_says_so_and_passes_on_its_work(new_team, world, replica):
    team, busy, begun, later = new_team, new_team.thread(), new_team.thread(), new_team.thread()
    await replica(limits={"running_turns": 1})
    await busy.ask(team.ann, "Wait", (gate := busy.gate()).call, "Waited.")
    await gate.reached()
    async with Api(world) as api:
        standby = await replica()
        await begun.ask(team.bob, "Hello", Stall(Say("Hello, Bob."), until=(go_on := asyncio.Event())))
        await begun.asked(1)
        standby.app.services.connections.channels["discord"].client.http.request = unreachable
        go_on.set()
        await standby.said("may have failed")
        team.fake.add_group("oncall", [])  # So that it need not wait for its next probe.
        await standby.said("out of reach")
        assert (await api.nobody.get("/readyz")).status_code == 503

        await later.ask(team.olga, "Hello", "Hello, Olga.")
        await begun.shows("Hello, Bob.")
        assert later.requests == []
        gate.open()
        await later.shows("Hello, Olga.")
        assert begun.texts == ["Hello, Bob."]


async def unreachable(*_, **__):
    raise OSError("Network is unreachable")


@one_platform
async def test_a_replica_that_has_lost_slack_takes_no_turn_until_it_is_back(new_team, replica):
    team, busy, later = new_team, new_team.thread(), new_team.thread()
    first = await replica(limits={"running_turns": 1})
    await busy.ask(team.ann, "Wait", (gate := busy.gate()).call, "Waited.")
    await gate.reached()
    lost = await replica()
    team.fake.fail("connect", *[Break()] * 100)
    await team.fake.drop_socket()
    await lost.said("Cannot connect to Slack")

    first.gets_the_events()
    await later.ask(team.bob, "Hello", "Hello, Bob.")
    await later.ask(team.bob, "!status")
    await team.fake.until(lambda: later.texts)  # By now, both have heard of the message.
    await lost.idle()
    assert later.requests == []

    team.fake.faults.clear()
    await later.shows("Hello, Bob.")
    gate.open()
    await busy.shows("Waited.")
