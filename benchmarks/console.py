"""The console's pages over 100,000 conversations and 2 million events: `uv run python -m benchmarks.console`.

The data and the method are those of `benchmarks.api`, with an audit entry for each of the 500,000 turns, 200
waiting cards and 200 schedules. A page's first request includes look-ups and, for spend, summing the days
that are over. Exits with 1 past a median of 100 ms.
"""

import asyncio
import re
import statistics
import sys
import time

from sqlalchemy import text

from benchmarks.api import CONVERSATIONS, DOLLARS, SPAN, TARGET, TURNS, add_cards, serving
from bot.domain.people import Thread
from bot.domain.schedules import Plan, Skip, Timing, Trigger
from bot.schedules import changes
from bot.store import schedules
from tests.stories.console import Tab, text_of

REQUESTS, SCHEDULES = 10, 200
_AUDIT = text("""
    INSERT INTO audit (seq, at, kind, conversation, place, thread, tool, erased, person, content,
        person_salt, person_digest, content_salt, content_digest, hash)
    SELECT t.id, t.began_at, 'done', c.id, c.place, c.thread, 'tracker.search', 0, t.person,
        '{"arguments": {"query": "login"}, "name": "Someone", "tier": "member"}',
        zeroblob(16), zeroblob(32), zeroblob(16), zeroblob(32), zeroblob(32)
    FROM turns t JOIN conversations c ON c.id = t.conversation ORDER BY t.id
""")
"""It is only searched, so its chain need not hold."""


def _add_more(conn, now):
    conn.execute(_AUDIT)
    latest = add_cards(conn, now)
    for row in latest[:SCHEDULES]:
        plan = Plan(
            "Standup", Timing(cron="0 9 29 2 *"), row.starter, Thread(row.place), "a channel", row.place
        )
        schedule = changes.save(conn, f"s{row.id}", plan, now)
        for _ in range(12):
            schedules.add_run(conn, schedule, Trigger.CLOCK, now, Skip.OVERLAP)
    return latest[0].id


def _rows(count):
    return lambda response: response.text.count('<td class="lead') == count


def _says(words):
    return lambda response: words in text_of(response)


async def _cases(api, team):
    """By name: who asks, the path, and what must be true of the page."""
    latest = await api.db.run(_add_more, time.time())
    owner, member, newcomer, admin, looking = [
        await Tab.of(api, person) for person in (team.olga, team.ann, team.newcomer, team.ada, team.olga)
    ]
    await looking.post("/look", reason="A benchmark")
    since = (time.time() // 86_400 - 89) * 86_400
    spent = await api.db.run(
        lambda conn: conn.scalar(text(f"SELECT count(*) FROM turns WHERE began_at >= {since}"))
    )
    assert spent > 0.98 * CONVERSATIONS * TURNS
    return {
        "Approvals": (owner, "/approvals", lambda r: len(re.findall("<article", r.text)) == 25),
        "Conversations, an owner's": (owner, "/conversations", _rows(25)),
        "Conversations, a member's, from the middle": (
            member,
            f"/conversations?before={time.time() - SPAN / 2}_1",
            _rows(25),
        ),
        "Conversations, only the oldest visible": (newcomer, "/conversations", _rows(1)),
        "Conversations, everyone's": (looking, "/conversations", _rows(25)),
        "A timeline": (owner, f"/conversations/{latest}", lambda r: r.text.count('class="end"') == TURNS),
        "Playground": (member, "/playground", _says("Dry run")),
        "Schedules": (owner, "/schedules", _rows(25)),
        "A schedule": (owner, f"/schedules/s{latest}", _says("Skipped")),
        "Spend, everyone's, 30 days": (owner, "/spend", _says("990 more")),
        "Spend, everyone's, 90 days": (
            owner,
            "/spend?days=90",
            _says(f"${spent * DOLLARS:,.2f} Turns {spent:,}"),
        ),
        "Spend, a member's": (member, "/spend", _says("Turns 0")),
        "Audit": (owner, "/audit", _rows(50)),
        "Audit, one conversation": (looking, "/audit?conversation=1", _rows(TURNS)),
        "Audit, one person": (looking, "/audit?person=slack:U90007", _rows(50)),
        "Audit, a search that finds nothing": (owner, "/audit?tool=nothing.*", _says("Search further back")),
        "Audit, nothing visible": (admin, "/audit?kind=done", _says("Search further back")),
        "Health": (owner, "/health", _says("Everything is connected")),
    }


async def main():
    slow = False
    async with serving() as (api, team):
        print(
            "| Page | First | Median | Slowest of the rest | CPU, with the client's |\n|---|---|---|---|---|"
        )
        for name, (tab, path, is_right) in (await _cases(api, team)).items():
            times, cpu = [], []
            for _ in range(1 + REQUESTS):
                began, used = time.perf_counter(), time.process_time()
                response = await tab.get(path)
                times.append(1000 * (time.perf_counter() - began))
                cpu.append(1000 * (time.process_time() - used))
                assert response.status_code == 200 and is_right(response), (name, text_of(response)[:1000])
            median = statistics.median(times[1:])
            figures = (times[0], median, max(times[1:]), statistics.median(cpu))
            print(f"| {name} |", *(f"{figure:.0f} ms |" for figure in figures), flush=True)
            slow |= median >= TARGET
    return slow


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
