"""`python -m tests.audit.measure`: audit and erasure, on 100,000 entries and as many in the logs."""

import asyncio
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.domain.messages import Reply, Said
from bot.domain.people import Speaker, Thread, Tier
from bot.store import audit, conversations, erasure, log, turns
from bot.store.database import beside_engine, open_database

CONVERSATIONS, EACH, PEOPLE = 5000, 20, 50
WORDS = "Find the open tickets about the login page, and say who has them. " * 3


def fill(conn, n):
    who = Speaker(f"slack:U{n % PEOPLE}", f"Person{n % PEOPLE}", Tier.MEMBER)
    id = conversations.create(conn, Thread("slack:C1", str(n)), title="Hi", starter=who.person, at=n).id
    turn = turns.add(
        conn, turns.TurnRecord(id, str(n), turns.Purpose.ANSWER, turns.State.ENDED, who, n, who.person, n)
    )
    log.append(conn, id, turn.id, 0, [Said(who, WORDS, n, n), *[Reply(WORDS)] * (EACH - 1)])
    content = {"arguments": {"query": WORDS}, "reason": "It only reads.", "name": who.name}
    entry = audit.Entry(n, audit.Kind.DONE, who.person, id, "tracker.search", None, "call_1", content)
    began = time.perf_counter()
    for _ in range(EACH):
        audit.record(conn, entry)
    return time.perf_counter() - began


async def create(data):
    async with open_database(data):
        pass


def timed(function, *arguments, **options):
    began = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - began, result


def main(folder):
    data, config = folder / "data", folder / "threadhand.toml"
    config.write_text('[model]\napi = "openai-chat"\nname = "m"\n')
    asyncio.run(create(data))
    with beside_engine(data) as session:
        recording = session.run(lambda conn: sum(fill(conn, n) for n in range(CONVERSATIONS)))
    print(f"database: {(data / 'threadhand.db').stat().st_size / 1e6:.0f} MB")
    print(f"record: {1e6 * recording / CONVERSATIONS / EACH:.0f} µs")
    for command in (
        "audit verify",
        "audit",
        "audit --format jsonl",
        "audit --format csv",
        "erase slack:U1 --yes",
    ):
        line = [sys.executable, "-m", "bot", *command.split(), "--config", config]
        print(f"{command}: {timed(subprocess.run, line, check=True, stdout=subprocess.DEVNULL)[0]:.1f} s")
    with beside_engine(data) as session:
        print(f"the rebuild within erase: {timed(session.rebuild)[0]:.1f} s")
        session.drop_old_pages()
        steps = [timed(session.run, erasure.expire, CONVERSATIONS / 2, data, 0, 200)]
        while steps[-1][1]:
            steps.append(timed(session.run, erasure.expire, CONVERSATIONS / 2, data, 0, 200))
    seconds = sorted(step[0] for step in steps)
    print(f"retention of half: {len(steps)} steps, median {1000 * seconds[len(steps) // 2]:.0f} ms, ", end="")
    print(f"longest {1000 * seconds[-1]:.0f} ms, with nothing to do {1000 * steps[-1][0]:.0f} ms")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
