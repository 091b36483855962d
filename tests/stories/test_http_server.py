"""The server itself: its port and its limits."""

import asyncio
import socket

import httpx2
import pytest

from bot.cli.console import console
from bot.domain.errors import SetupError
from bot.store.database import open_database
from bot.store.turnstile import turnstile
from tests.stories.web import listen
from tests.stories.world import one_platform

pytestmark = one_platform


async def test_the_server_lasts_as_long_as_the_bot(world):
    url = listen(world)
    await world.start()
    async with httpx2.AsyncClient(base_url=url, trust_env=False) as client:
        assert (await client.get("/v1/openapi.json")).json()["info"]["title"] == "Threadhand"
        assert (await client.get("/")).headers["location"] == "console"
        await world.stop()
        with pytest.raises(httpx2.ConnectError):
            await client.get("/v1/openapi.json")


async def test_a_taken_port_is_named_at_start_up(world):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        with pytest.raises(SetupError, match=rf"{address}: Address already in use. Change listen"):
            await world.start(http={"listen": address})


async def test_a_start_waits_for_a_command_that_has_the_database_open(world):
    async with turnstile(world.data), open_database(world.data):
        starting = asyncio.create_task(world.start())
        await asyncio.wait([starting], timeout=0.2)
        assert not starting.done()
    await starting


async def test_with_http_alone_a_console_link_names_an_address_that_a_browser_opens(world, capsys):
    config = world.file.with_name("alone.toml")
    config.write_text('[model]\napi = "anthropic"\nname = "any"\n[http]\nlisten = "0.0.0.0:8750"\n')
    async with open_database(config.with_name("data")):
        console(config, "slack:U01", False)
    assert capsys.readouterr().out.startswith("http://127.0.0.1:8750/console/sign-in/")
