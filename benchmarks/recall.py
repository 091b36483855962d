"""Recall from 100,000 entries: `uv run python -m benchmarks.recall [DATABASE_URL]`. Exits with 1 past 20 ms.

Words follow Zipf's law, with the commonest in about half of the entries, on top of English filler. Four
entries in five are in the searched scopes. A time runs from the query's text to the entries, through the
engine's database thread. The database at a URL must be empty.
"""

import asyncio
import itertools
import random
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.domain.memory import TEAM, Memory, View
from bot.domain.people import Tier, Trust
from bot.store.database import open_database
from bot.store.memory import entries, index, terms

ENTRIES, QUERIES, TARGET = 100_000, 150, 20
VIEW = View(("place busy", TEAM), Tier.MEMBER)
FILLER = ["the", "is", "of", "to", "and", "in", "for", "we", "on", "with"]
chance = random.Random(7)
SYLLABLES = [c + v for c in "bdfgklmnprtvz" for v in "aiou"]
WORDS = list(dict.fromkeys("".join(chance.choices(SYLLABLES, k=chance.randint(2, 4))) for _ in range(50_000)))
ZIPF = list(itertools.accumulate(1 / rank for rank in range(2, len(WORDS) + 2)))


def some(count):
    return chance.choices(WORDS, cum_weights=ZIPF, k=count)


def sentence(words):
    return " ".join(f"{chance.choice(FILLER)} {word}" if chance.random() < 0.6 else word for word in words)


def entry():
    scope = chance.choices([*VIEW.scopes, f"place {chance.randrange(200)}"], [75, 5, 20])[0]
    audience = Tier.ADMIN if chance.random() < 0.05 else Tier.GUEST
    text = sentence(some(min(60, 3 + int(chance.lognormvariate(2, 0.6)))))
    return Memory(scope, text, "slack:U1", "Ann", Trust.MEMBER, audience, 0)


def visible(memory):
    return memory.scope in VIEW.scopes and memory.audience <= VIEW.clearance


def queries(saved):
    """By kind: a text, and the words that the best answer is known to hold."""

    def about(count):
        words = [word for word in chance.choice(saved).text.split() if word not in FILLER]
        return chance.sample(words, min(count, len(words)))

    kinds = {
        "A question with three words of an entry": lambda: (f"what is {sentence(w := about(3))}?", w),
        "The commonest words only": lambda: (sentence(w := chance.sample(WORDS[:10], 3)), w),
        "A chat message of 20 words besides filler": lambda: (sentence(about(5) + some(15)), []),
    }
    return {kind: [make() for _ in range(QUERIES)] for kind, make in kinds.items()}


async def measure(db, asked):
    times, right = [], 0
    for query, wanted in asked:
        start = time.perf_counter()
        found = await db.run(index.search, VIEW, terms.words(query), 10)
        times.append((time.perf_counter() - start) * 1000)
        assert found and all(map(visible, found)), query
        right += set(terms.words(" ".join(wanted))) <= set(terms.words(found[0].text))
    assert right >= 0.98 * len(asked), f"only {right} of {len(asked)} best answers hold all the words"
    return statistics.median(times), statistics.quantiles(times, n=20)[-1]


async def main(url=None):
    saved, slowest = [entry() for _ in range(ENTRIES)], 0
    with TemporaryDirectory() as folder:
        async with open_database(Path(folder), url) as db:
            for start in range(0, ENTRIES, 1000):
                rows = [entries.values(memory) for memory in saved[start : start + 1000]]
                await db.run(lambda conn, rows=rows: conn.execute(entries.table.insert(), rows).close())
            if url:  # As autovacuum soon would.
                await db.run(lambda conn: conn.exec_driver_sql("ANALYZE memories").close())
            for kind, asked in queries(list(filter(visible, saved))).items():
                median, tail = await measure(db, asked)
                print(f"{kind}: median {median:.1f} ms, 95th percentile {tail:.1f} ms")
                slowest = max(slowest, median)
    return slowest > TARGET


if __name__ == "__main__":
    sys.exit(asyncio.run(main(*sys.argv[1:])))
