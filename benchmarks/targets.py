"""The targets that need a bot of their own: long conversations, a full store and idling."""

import asyncio
import gc
import time
from contextlib import asynccontextmanager

from benchmarks import live, stores
from benchmarks.report import Figure, ratio
from benchmarks.stage import staged
from benchmarks.threadhand import Threadhand

MESSAGES_PER_TURN = 4
SAMPLES = 20
IDLE_SECONDS = 45
"""At least. It is long enough for a heartbeat on Discord."""


async def conversations(stage, count, turns):
    """Start that many, each with that many standard turns behind it."""
    spots = [None] * count
    for _ in range(turns):
        played = [await stage.ask(spot) for spot in spots]
        await stage.answered(played)
        for turn in played:
            stage.check(turn)
        spots = [turn.spot for turn in played]
    await stage.process.settle()
    return spots


async def interleaved(stage, heavy, light):
    """The CPU cost of one turn at each spot."""
    costs = [[(await stage.timed(spot))[0] for spot in pair] for pair in zip(heavy, light, strict=True)]
    return zip(*costs, strict=True)


async def history(folder):
    async with staged(Threadhand(), "Slack", folder / "history", 0) as stage:
        await stage.start()
        await conversations(stage, 50, 1)  # Looks up every person and channel.
        long = await conversations(stage, SAMPLES, 200 // MESSAGES_PER_TURN) * 3
        costs = await interleaved(stage, long, [None] * len(long))
        yield ratio("CPU per turn, 200 messages of history against none", 1.3, *costs)


async def long_log(folder):
    async with staged(Threadhand(), "Slack", folder / "long", 0) as stage:
        await stage.start()
        spots = await conversations(stage, 2 * SAMPLES, 10)
        long, short = spots[::2], spots[1::2]
        await stage.stop()
        with stores.opened(stage) as conn:
            for spot in long:
                stores.lengthen(conn, stage, spot, 10_000)
        await stage.start()
        await conversations(stage, 50, 1)
        name = "CPU per turn, 10,000 events against the same live context"
        yield ratio(f"{name}: first turn after a start", 1.5, *await interleaved(stage, long, short))
        yield ratio(f"{name}: later turns", 1.5, *await interleaved(stage, long * 2, short * 2))


async def full_store(folder):
    async with (
        staged(Threadhand(), "Slack", folder / "full", 0) as full,
        staged(Threadhand(), "Slack", folder / "empty", 0) as empty,
    ):
        for stage in (empty, full):  # Creating the schema is no part of an ordinary start.
            await stage.start()
        (spot,) = await conversations(full, 1, 2)
        for stage in (empty, full):
            await stage.stop()
        with stores.opened(full) as conn:
            await stores.multiply(conn, full, spot, 100_000)
        gc.freeze()
        seconds = {full: [], empty: []}
        for stage in [full, empty] * 3:
            started = time.perf_counter()
            await stage.start()
            turn = await stage.play()
            seconds[stage].append(time.perf_counter() - started)
            stage.check(turn)
            await stage.stop()
        yield ratio("Launch to first answer, 100,000 conversations against none", 1.5, *seconds.values())


@asynccontextmanager
async def idling(folder):
    """Two bots idle beside the other parts. Gives a function that ends it, and adds up their CPU."""
    async with (
        staged(Threadhand(), "Slack", folder / "idle-slack", 0) as slack,
        staged(Threadhand(), "Discord", folder / "idle-discord", 10) as discord,
    ):
        for stage in (slack, discord):
            await stage.start()
            await conversations(stage, 10, 1)
        before, began = slack.process.cpu() + discord.process.cpu(), time.monotonic()

        async def figure():
            await asyncio.sleep(began + IDLE_SECONDS - time.monotonic())
            used, seconds = slack.process.cpu() + discord.process.cpu() - before, time.monotonic() - began
            for stage in (slack, discord):
                await stage.timed()
            detail = f"{1000 * used:.0f} ms in {seconds:.0f} s"
            return Figure("Idle CPU, share of a core", 100 * used / seconds, 0.5, "%", detail)

        yield figure


PARTS = {
    part.__name__: part
    for part in (history, long_log, full_store, live.crowd, live.first_text, live.big_file)
}
