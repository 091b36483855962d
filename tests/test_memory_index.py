"""Full-text search, on both databases."""

from dataclasses import replace

import pytest

from bot.domain.memory import Memory, View
from bot.domain.people import Thread, Tier, Trust
from bot.store import conversations
from bot.store.database import open_database
from bot.store.erasure import remembered
from bot.store.memory import entries, index, terms
from bot.store.tables import memories
from tests.audit.folder import on_disk

HERE = View(("place a", "team"), Tier.MEMBER)
ASKED = {
    "Deploys are frozen on Fridays": ["can we deploy?", "what's DEPLOYING", 'friday" OR * NEAR( -x:& |'],
    "The host is db-07.internal": ["db-07"],
    "Zoë runs the café": ["zoe", "CAFE"],
    "周五不要部署到生产环境": ["可以部署吗", "生产"],
    "私の猫はタマです": ["猫", "タマ"],
    "ประชุมทีมทุกวันจันทร์": ["วันจันทร์"],
    "서버는 금요일에 점검합니다": ["금요일"],
    "बैठक सोमवार को है": ["सोमवार"],
    "Развертывание по пятницам": ["развертывания", "пятница"],
}


@pytest.fixture
async def db(tmp_path, each_database_url):
    async with open_database(tmp_path, each_database_url) as db:
        await db.run(conversations.create, Thread("a"), title="", starter="ann", at=0)
        yield db


def save(conn, *texts, scope="place a", audience=Tier.GUEST):
    for text in texts:
        entries.save(conn, Memory(scope, text, "ann", "Ann", Trust.MEMBER, audience, 0), 1, "request")


def search(conn, query):
    return [memory.text for memory in index.search(conn, HERE, terms.words(query), 5)]


async def test_an_entry_is_found_in_any_script_and_only_in_its_scope_and_audience(db):
    await db.run(save, *ASKED)
    await db.run(save, *(f"{text} elsewhere" for text in ASKED), scope="place b")
    await db.run(save, *(f"{text} for admins" for text in ASKED), audience=Tier.ADMIN)
    for text, queries in ASKED.items():
        for query in queries:
            assert await db.run(search, query) == [text], query
    assert await db.run(search, "what is the ...?") == []


async def test_an_old_entry_with_all_the_common_words_beats_many_newer_ones_with_some(db):
    await db.run(save, "billing outage")
    for id in (5000, 50_000):  # Far apart, as in a large table.
        memory = Memory("place a", "", "ann", "Ann", Trust.MEMBER, Tier.GUEST, 0)
        texts = enumerate(["billing report", "network outage"] * 60, id)
        rows = [entries.values(replace(memory, text=text)) | {"id": n} for n, text in texts]
        await db.run(lambda conn, rows=rows: conn.execute(memories.insert(), rows).close())
    assert (await db.run(search, "the billing outage"))[0] == "billing outage"


async def test_a_deleted_entry_leaves_the_index_and_after_a_sweep_so_do_its_digests(db, tmp_path):
    await db.run(save, "marzipan")
    await db.run(save, "nougat")
    await db.run(remembered.delete, entries.c.id == 1)
    assert await db.run(search, "marzipan nougat") == ["nougat"]
    while await db.run(index.sweep):
        pass
    await db.run(remembered.delete, entries.c.id == 2)  # Any erasure empties the write-ahead log.
    assert not on_disk(tmp_path, "marzip") and not on_disk(tmp_path, terms.term("place a", "marzipan")[2:])


async def test_a_schedule_takes_only_its_own_entries_along(db):
    for scope in ("schedule a daily", "schedule b daily", "schedule a daily 2", "place daily"):
        await db.run(save, "fact", scope=scope)
    await db.run(entries.forget_schedule, "daily")
    assert await db.run(entries.scopes_in_use) == {"schedule a daily 2", "place daily"}
