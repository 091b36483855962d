"""`threadhand db copy`, and the other commands on PostgreSQL."""

import asyncio
import os
import sqlite3
from contextlib import closing

import pytest

from bot.cli.main import main
from bot.domain.errors import SetupError
from bot.store.tables import metadata
from tests import postgres as pg
from tests.stories.world import one_platform

pytestmark = [one_platform, pytest.mark.skipif(pg.CHOSEN, reason="begins on SQLite")]


@pytest.fixture
def threadhand(world, capsys):
    async def run(*arguments, code=0):
        ended = await asyncio.to_thread(main, [*arguments, "--config", str(world.file)])
        output = "".join(capsys.readouterr())
        assert ended == code, output
        return output

    os.umask(mask := os.umask(0))
    yield run
    os.umask(mask)


async def test_a_card_from_sqlite_is_approved_on_postgresql(new_team, world, threadhand, postgres):
    team, talk = new_team, new_team.thread()
    await world.start()
    await talk.exchange(team.ann, "Hello", "Hello, Ann.")
    await talk.ask(team.ann, "File it", talk.create("Fix the login"), "Filed.")
    card = await talk.card()
    assert "Set database_url" in await threadhand("db", "copy", code=1)

    with postgres.database(empty=True) as url:
        world.configure(database_url=url)
        assert "Stop it first" in await threadhand("db", "copy", code=1)
        await world.stop()
        with pytest.raises(SetupError, match="threadhand db copy"):
            await world.start()
        assert "Cards still waiting: 1." in await threadhand("db", "copy")
        assert "in use already" in await threadhand("db", "copy", code=1)

        await world.start()
        await card.press(team.olga, "Approve")
        await talk.shows("Filed.")
        await team.thread().exchange(team.bob, "Hello", "Hello, Bob.")
        await team.settled()
        assert talk.ran == ["create Fix the login"] and "Hello, Ann." in talk.requests[-1].text
        assert "approved" in await threadhand("audit")
        assert "Erased from" in await threadhand("erase", team.ann.key, "--yes")
        await threadhand("audit", "verify")
        assert "pg_dump" in await threadhand("backup", str(world.folder / "b.zip"), code=1)
        await world.stop()


@pytest.mark.parametrize(
    ("damage", "refusal"),
    [
        ("UPDATE audit SET tool = 'other'", "The audit chain is broken"),
        ("UPDATE turns SET name = char(0)", "refused a row of the table turns"),
    ],
)
async def test_a_copy_that_fails_leaves_nothing(
    new_team, world, threadhand, postgres, postgres_url, damage, refusal
):
    await world.start()
    await (talk := new_team.thread()).ask(new_team.ann, "File it", talk.create("Fix the login"))
    await talk.card()
    await world.stop()
    with closing(sqlite3.connect(world.data / "threadhand.db")) as database, database:
        database.execute(damage)

    world.configure(database_url=postgres_url)
    assert refusal in await threadhand("db", "copy", code=1)
    assert postgres.sql("SELECT count(*) FROM conversations", postgres_url) == "0"
    assert all(table.primary_key for table in metadata.tables.values()), "Rows are read back by their keys"
