"""Lists and pages over 100,000 conversations and 2 million events: `uv run python -m benchmarks.api`.

The whole product runs against the Slack fake, and a time runs from the request to its parsed answer, over
loopback. Half of the conversations are in 200 channels, and the rest are 1,000 people's DMs. Ann reads a
quarter of the channels, and the newcomer only the oldest conversation. 200 cards wait, and each
conversation has an artifact, and the one that is read has 100. Exits with 1 past a median of 100 ms.
"""

import asyncio
import sqlite3
import statistics
import sys
import time
from contextlib import asynccontextmanager, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import literal, select

from bot.conversations.remote import timeline
from bot.domain.messages import Outcome, Reply, Said, ToolCall, ToolResult, Usage
from bot.domain.people import Speaker, Thread, Tier, Trust
from bot.domain.tools import Artifact, HeldCall, Need
from bot.store import actions, artifacts, conversations, log, tables, turns
from bot.store.database import open_database
from bot.store.files import DATABASE
from tests.fakes import tracker
from tests.stories.runners import InProcess
from tests.stories.web import Api
from tests.stories.world import opened

CONVERSATIONS, TURNS, CHANNELS, PEOPLE = 100_000, 5, 200, 1_000
"""A turn has four events."""
CARDS, ARTIFACTS, LINK = 200, 100, "https://example.com/report"
REQUESTS, TARGET = 20, 100
DOLLARS, SPAN = 0.002, 90 * 86_400


def _first(conn, speaker, now):
    """The conversation that all others are copies of, written by the product's own code."""
    id = conversations.create(conn, Thread("seed:0"), title="", starter=speaker.person, at=now).id
    for number in range(TURNS):
        call, usage = ToolCall(f"call{number:05}", "tracker__search", '{"query": "login"}'), Usage(900, 40)
        turn = (id, f"request{number}", turns.Purpose.ANSWER, turns.State.ENDED, speaker, now, speaker.person)
        record = turns.TurnRecord(
            *turn,
            now,
            usage=usage + usage,
            dollars=DOLLARS,
            model="some-model",
            outcome="answered",
            ended_at=now + 2,
        )
        entries = (
            Said(speaker, "Which tickets about the login are still open?", now, 0, trust=Trust.MEMBER),
            Reply("", (call,), usage=usage),
            ToolResult(call.id, call.name, "A ticket. " * 10, Outcome.DONE, Trust.UNTRUSTED, Tier.MEMBER),
            Reply("Two are open, and both have an owner. " * 3, usage=usage),
        )
        log.append(conn, id, turns.add(conn, record).id, 4 * number, entries)


def _conversation(id, channels, people, now):
    at, person, direct = now - SPAN * (1 - id / CONVERSATIONS), people[id // 2 % len(people)], id % 2 == 0
    place = (
        f"slack:D{id // 2 % len(people)}"
        if direct
        else channels[1 + id // 2 % (len(channels) - 1) if id > 1 else 0]
    )
    return id, f"{place}/{id}.0", place, f"{id}.0", direct, f"Question {id}", person, person, at, at


async def seed(data_dir, channels, people):
    """Fill a new data folder, over the last 90 days. The first channel has only the oldest conversation."""
    now = time.time()
    async with open_database(data_dir) as db:
        await db.run(_first, Speaker(people[0], "Someone", Tier.MEMBER), now)
    with closing(sqlite3.connect(data_dir / DATABASE)) as raw, raw:
        raw.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-200000")
        for table in ("conversations", "turns", "events"):
            raw.executescript(
                f"CREATE TEMP TABLE first_{table} AS SELECT * FROM {table}; DELETE FROM {table}"
            )
        names = (
            "id",
            "key",
            "place",
            "thread",
            "direct",
            "title",
            "starter",
            "talker",
            "joined_at",
            "active_at",
        )
        raw.executemany(
            _copy(raw, "conversations", {name: f"?{n}" for n, name in enumerate(names, 1)}),
            (_conversation(id, channels, people, now) for id in range(1, CONVERSATIONS + 1)),
        )
        each, turn = "conversations c CROSS JOIN", f"(c.id - 1) * {TURNS} + f."
        times = {"asked_at": "c.active_at", "began_at": "c.active_at", "ended_at": "c.active_at + 2"}
        whose = {"conversation": "c.id", "person": "c.starter", "payer": "c.starter"}
        raw.execute(_copy(raw, "turns", {"id": f"{turn}id", **times, **whose}, each) + " ORDER BY c.id")
        raw.execute(
            _copy(raw, "events", {"conversation": "c.id", "turn": f"{turn}turn"}, each) + " ORDER BY c.id"
        )
        assert raw.execute("SELECT count(*) FROM events").fetchone() == (CONVERSATIONS * TURNS * 4,)


def _copy(raw, table, changed, each=""):
    columns = (changed.get(name, f'f."{name}"') for _, name, *_ in raw.execute(f"PRAGMA table_info({table})"))
    return f"INSERT INTO {table} SELECT {', '.join(columns)} FROM {each} first_{table} f"


@asynccontextmanager
async def serving():
    """The bot on the seeded data. Gives its `Api`, and the team, which has a `newcomer`."""
    with TemporaryDirectory() as folder:
        async with (
            opened(Path(folder), [sys.executable, tracker.__file__], InProcess, ["slack"]) as world,
            Api(world, requests_per_minute=100_000) as api,
        ):
            team = world.teams["slack"]
            team.newcomer = team.person("Newcomer")
            readers = [
                [team.newcomer],
                *([team.olga, team.bob if n % 4 else team.ann] for n in range(CHANNELS - 1)),
            ]
            channels = [team.fake.key(team.thread(members=members).place) for members in readers]
            await seed(world.data, channels, [f"slack:U9{number:04}" for number in range(PEOPLE)])
            await world.start(catch_up=False)
            yield api, team


def add_cards(conn, now):
    """One on each of the latest conversations in channels, whose rows it returns."""
    c = conversations.c
    latest = conn.execute(
        select(tables.conversations).where(~c.direct).order_by(c.id.desc()).limit(CARDS)
    ).all()
    call = HeldCall(
        "call", "tracker.create", {"title": "Fix the login"}, "", (Need(Tier.OWNER),), "It writes."
    )
    for row in latest:
        held = (Speaker(row.starter, "Someone", Tier.MEMBER), (call,), Trust.MEMBER, now + 3600, None, (), ())
        actions.add(conn, actions.Action(f"{row.id:x}", row.id, row.id * TURNS, *held))
    return latest


def _add_artifacts(conn, conversation, now):
    """A link for every conversation, and many more for that one."""
    c, names = conversations.c, ("conversation", "era", "turn", "name", "url", "at")
    each = select(c.id, c.era_from, c.id * TURNS, c.title, literal(LINK), c.active_at)
    conn.execute(tables.artifacts.insert().from_select(names, each))
    links = [Artifact(f"Report {n}", url=LINK) for n in range(ARTIFACTS - 1)]
    artifacts.record(conn, conversation, conversation * TURNS, links, now)


async def _cases(api, team):
    """By name: who asks, the path, its query, and what must be true of the answer."""

    def listed(count):
        return lambda page: [c["dollars"] for c in page["conversations"]] == [TURNS * DOLLARS] * count

    latest = (await api.get(team.ann, "/conversations"))["conversations"][0]
    await api.db.run(add_cards, time.time())
    await api.db.run(_add_artifacts, latest["id"], time.time())
    one, middle = f"/conversations/{latest['id']}", f"{time.time() - SPAN / 2}_1"
    index = (await api.get(team.ann, f"{one}/events", limit=15))["index"]
    return {
        "Conversations, an owner's first page": (team.olga, "/conversations", {}, listed(25)),
        "Conversations, a member's first page": (team.ann, "/conversations", {}, listed(25)),
        "Conversations, 100 from the middle": (
            team.ann,
            "/conversations",
            {"before": middle, "limit": 100},
            listed(100),
        ),
        "Conversations in one channel": (team.ann, "/conversations", {"place": latest["place"]}, listed(25)),
        "Conversations, only the oldest visible": (team.newcomer, "/conversations", {}, listed(1)),
        "One conversation": (team.ann, one, {}, lambda found: found == latest),
        "Its events": (
            team.ann,
            f"{one}/events",
            {"after": timeline.START},
            lambda e: len(e["events"]) == 30,
        ),
        "Its events from an index": (
            team.ann,
            f"{one}/events",
            {"after": index},
            lambda e: len(e["events"]) == 15,
        ),
        "Its artifacts": (team.ann, f"{one}/artifacts", {}, lambda found: len(found) == ARTIFACTS),
        "Waiting approvals, an owner's": (team.olga, "/approvals", {}, lambda found: len(found) == CARDS),
        "Waiting approvals, none a member's": (team.ann, "/approvals", {}, lambda found: found == []),
    }


async def main():
    slow = False
    async with serving() as (api, team):
        print("| Request | First | Median | Slowest of the rest |\n|---|---|---|---|")
        for name, (person, path, query, is_right) in (await _cases(api, team)).items():
            times = []
            for _ in range(1 + REQUESTS):
                began = time.perf_counter()
                answer = await api.get(person, path, **query)
                times.append(1000 * (time.perf_counter() - began))
                assert is_right(answer), (name, answer)
            median = statistics.median(times[1:])
            print(f"| {name} | {times[0]:.0f} ms | {median:.1f} ms | {max(times[1:]):.0f} ms |")
            slow |= median >= TARGET
    return slow


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
