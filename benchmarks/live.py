"""Live replies and attachments, with the platforms' real rate limits in force."""

import asyncio
import re
import time

from benchmarks import inputs
from benchmarks.report import Figure, latency
from benchmarks.stage import PEOPLE, PLATFORMS, staged
from benchmarks.threadhand import Threadhand
from tests.fakes.model import Paced, Say

ANSWER = " ".join(f"word{number}" for number in range(120))
SAMPLES = 4


def _stands(stage, spot):
    posts = stage.platform.posts(spot.place, spot.thread)
    return [(post.text, post.buttons) for post in posts] == [(ANSWER, {})]


def _shown_at(stage, spot, text):
    posts = stage.platform.posts(spot.place, spot.thread)
    return min(at for post in posts for at, version in post.versions if text in version)


async def _answered(stage, spots):
    await stage.platform.until(lambda: all(_stands(stage, spot) for spot in spots), timeout=60)
    assert not stage.platform.violations, stage.platform.violations


async def crowd(folder):
    for name in PLATFORMS:
        for kind, every in ("written over 3 s", 0.05), ("given at once", 0):
            async with staged(Threadhand(), name, folder / f"crowd-{name}-{every}", PEOPLE, speed=1) as stage:
                await stage.start()
                await asyncio.sleep(3)  # Start-up's own requests leave the rate limits.
                stage.model.respond = lambda seen, every=every: Paced(Say(ANSWER, chunks=60), every=every)
                spots = [await stage.mention(f"Question {n}.", stage.new_spot()) for n in range(PEOPLE)]
                await _answered(stage, spots)
                ended = {int(re.search(r"Question (\d+)", s.last)[1]): s for s in stage.model.requests}
                waits = [
                    _shown_at(stage, spot, ANSWER) - ended[n].last_token_at for n, spot in enumerate(spots)
                ]
                title = f"Last token to the whole answer, slowest of {PEOPLE} threads, {kind}, {name}"
                yield Figure(title, 1000 * max(waits), 2000, " ms", "")


async def first_text(folder):
    for name in PLATFORMS:
        async with staged(Threadhand(), name, folder / f"first-{name}", SAMPLES, speed=1) as stage:
            await stage.start()
            waits = []
            for number in range(SAMPLES):
                # Every other answer begins only once "Working…" is up.
                go_on = asyncio.Event()
                asyncio.get_running_loop().call_later(1.3 * (number % 2), go_on.set)
                stage.model.script(Paced(Say(ANSWER, chunks=60), every=0.02, until=go_on, after=0))
                spot = await stage.mention("Tell me.", stage.new_spot())
                await _answered(stage, [spot])
                waits.append(_shown_at(stage, spot, "word0") - stage.model.requests[-1].first_token_at)
            yield latency(f"First token to first text, {name}", 300, waits)


async def big_file(folder, rows=730_000):
    async with staged(Threadhand(), "Slack", folder / "big-file", 0) as stage:
        await stage.start()
        stage.model.respond = lambda seen: Say(ANSWER)
        content, waits = inputs.csv(rows), []
        for _ in range(3):
            started = time.perf_counter()
            await _answered(stage, [await stage.mention("Look.", stage.new_spot(), {"sales.csv": content})])
            waits.append(time.perf_counter() - started)
            assert f"{rows:,} rows" in stage.model.requests[-1].last, stage.model.requests[-1].last
        yield latency(
            f"Mention with a {len(content) / 1e6:.0f} MB CSV file to its answer, Slack", 2000, waits
        )
