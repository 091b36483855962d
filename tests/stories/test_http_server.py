"""The server itself: its port and its limits."""

import socket

import httpx2
import pytest

from bot.domain.errors import SetupError
from tests.stories.web import listen
from tests.stories.world import one_platform

pytestmark = one_platform


async def test_the_server_lasts_as_long_as_the_bot(world):
    url = listen(world)
    await world.start()
    async with httpx2.AsyncClient(base_url=url, trust_env=False) as client:
        assert (await client.get("/v1/openapi.json")).json()["info"]["title"] == "Threadhand"
        await world.stop()
        with pytest.raises(httpx2.ConnectError):
            await client.get("/v1/openapi.json")


async def test_a_taken_port_is_named_at_start_up(world):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        with pytest.raises(SetupError, match=rf"{address}: Address already in use. Change listen"):
            await world.start(http={"listen": address})
