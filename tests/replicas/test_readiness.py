import pytest

from tests.stories.web import Api
from tests.stories.world import HOUR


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
