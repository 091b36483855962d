"""One word goes through every feature that stores something. Then it is erased, and is nowhere."""

import asyncio
import os
import shutil

import pytest
from sqlalchemy import select

from bot.cli.erase import erase
from bot.domain import voice
from bot.store import console, tables
from tests.audit.folder import contents
from tests.fakes.model import Call, Calls
from tests.fakes.platform import Forbid
from tests.stories.runners import ROOT
from tests.stories.test_chat_schedules import command, make, routed_by_first_tag, run_now  # noqa: F401
from tests.stories.web import Api
from tests.stories.world import HOUR, one_platform

WORD = "marzipan"
DAY = 24 * HOUR


async def holders(world, text):
    """The tables and files in which the text stands."""

    def in_tables(conn):
        rows = {name: conn.execute(select(table)).all() for name, table in tables.metadata.tables.items()}
        return {name for name in rows if any(text in str(value) for row in rows[name] for value in row)}

    files = (file for file in world.data.glob("files/**/*") if file.is_file())
    in_files = {str(f.relative_to(world.data)) for f in files if text.encode() in bytes(f) + contents(f)}
    return await world.bot.app.services.db.run(in_tables) | in_files


async def plant(team, api, zoe):
    """Returns the thread in which it was said, and the API's conversation."""
    talk, run, elsewhere, own = team.thread(), team.thread(), team.thread(), team.thread()
    calls = Calls(
        Call("remember", text=f"The codeword is {WORD}"),
        Call("write_file", name=f"{WORD}.txt", text=WORD),
        Call("post_file", name=f"{WORD}.txt"),
        Call("rota__assign", day="2030-01-31", name=WORD),
        Call("post_message", to="thread", text=WORD),
        Call("tracker__search", query=WORD * 5000),
        Call("delegate", task=f"{WORD} {talk.tag}"),
    )
    await talk.ask(zoe, WORD, calls, f"The worker says {WORD}", "Planted.")
    await talk.shows("Planted.")
    assert not [result for result in talk.results if result.startswith("Not run")]
    await talk.exchange(team.bob, "I am here too", "Welcome.")
    id = await make(talk, zoe, run, post_to="thread")
    await team.settled()
    team.fake.fail("post", Forbid())
    await talk.ask(zoe, "Once more", f"Refused {WORD}")
    await talk.shows(voice.UNDELIVERED)
    await talk.no_buttons()
    await talk.ask(zoe, "File it", talk.create(WORD), "Not filed.", files={"a.txt": WORD.encode()})
    await talk.card()

    run.plan(Call("remember", text=f"The run saw {WORD}"), f"The report is {WORD}")
    await run_now(team, talk, zoe, id)
    await command(talk, zoe, f"pause {id}")

    elsewhere.place = talk.place
    await elsewhere.exchange(
        team.bob, "The codeword?", Call("search_conversations", query="report codeword"), "Aha."
    )
    assert WORD in elsewhere.results[0]
    await api.say(zoe, own, WORD, Call("remember", text=WORD), f"Yes, {WORD}")
    await api.db.run(console.new_link, zoe.key, team.world.clock())
    await team.settled()
    return talk, own


@one_platform
@pytest.mark.parametrize("way", ["forget", "retention", "erase"])
async def test_a_word_that_went_through_every_feature_is_gone(new_team, world, way):
    team, zoe, world.clock.behind = new_team, new_team.person("Zenobia"), 40 * DAY * (way == "retention")
    shutil.copy(ROOT / "examples/plugin/rota.py", world.folder)
    async with Api(world) as api:
        await world.start(
            plugins=["rota.py"],
            tools={"rota.assign": {"effect": "local"}, "post_message": {"hold": "never"}},
            persona="keeper",
            personas={"keeper": {"lasting_workspace": True}},
        )
        talk, own = await plant(team, api, zoe)
        planted = {
            "events",
            "results",
            "memories",
            "artifacts",
            "plugin_values",
            "actions",
            "outbox",
            "inbox",
        }
        assert await holders(world, WORD) > planted | {"api_posts", "api_answers", "audit"}

        left = set()
        if way == "forget":
            await talk.say(zoe, "!forget")
            await talk.shows(voice.FORGOTTEN)
            await api.request(zoe, "POST", "/conversations", json={"key": own.tag, "text": "!forget"})
            left = {"audit"}  # It keeps the arguments of a write, which `post_message` is.
        elif way == "erase":
            await asyncio.to_thread(erase, world.file, zoe.key, True, 5)
            assert not await holders(world, zoe.id) | await holders(world, zoe.name)
        else:
            for file in world.data.glob("files/**/*"):
                os.utime(file, (0, world.clock()))
            await (await talk.card()).press(team.olga, "Deny")
            await talk.shows("Not filed.")
            await team.settled()
            world.clock.advance(40 * DAY)
            await world.restart(retention_days=30)
        for _ in range(20):  # Retention goes in steps, which nothing announces.
            await team.settled()
            if (found := await holders(world, WORD)) == left:
                break
        assert found == left
