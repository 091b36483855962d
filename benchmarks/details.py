"""Threadhand's other targets: long conversations, a full store, stop, clicks, `--help` and idling."""

import asyncio
import gc
import subprocess
import sys
import time
from argparse import ArgumentParser
from pathlib import Path

import uvloop

from benchmarks import live, report, stores
from benchmarks.process import scratch
from benchmarks.report import Figure, latency, ratio
from benchmarks.stage import PLATFORMS, staged
from benchmarks.threadhand import Threadhand
from benchmarks.tracker_log import TrackerLog
from bot.domain import voice
from tests.fakes.model import Call, Say, Stall

MESSAGES_PER_TURN = 4
SAMPLES = 20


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
        for stage in [full, empty] * 5:
            started = time.perf_counter()
            await stage.start()
            turn = await stage.play()
            seconds[stage].append(time.perf_counter() - started)
            stage.check(turn)
            await stage.stop()
        yield ratio("Launch to first answer, 100,000 conversations against none", 1.5, *seconds.values())


async def stop(folder):
    for name in PLATFORMS:
        async with staged(Threadhand(), name, folder / f"stop-{name}", SAMPLES) as stage:
            await stage.start()
            stage.model.respond = lambda seen: Stall(Say("This answer never ends."))
            yield latency(
                f"`!stop` to the end of the model call, {name}",
                100,
                [await _stop(stage) for _ in range(SAMPLES)],
            )


async def _stop(stage):
    stage.model.requests.clear()
    spot = await stage.mention("Take your time.", stage.new_spot())
    (seen,) = await stage.model.until(lambda: stage.model.requests)
    await stage.process.settle()
    assert not seen.closed
    started = time.perf_counter()
    await stage.platform.say(spot.person, spot.place, "!stop", spot.thread)
    await stage.model.until(lambda: seen.closed)
    seconds = time.perf_counter() - started
    await stage.platform.post_with("Stopped by", spot.place, spot.thread)
    return seconds


async def click(folder):
    for name in PLATFORMS:
        with TrackerLog(folder / f"click-{name}.log") as tracker:
            async with staged(Threadhand(tracker), name, folder / f"click-{name}", SAMPLES) as stage:
                await stage.start()
                seconds = [await _click(stage, tracker, f"ticket {number}") for number in range(SAMPLES)]
                yield latency(f"Approve to the call's start in the MCP server, {name}", 20, seconds)
                calls = len(stage.model.requests) / SAMPLES
                yield Figure(f"Model calls for a request with one approved call, {name}", calls, 2, "", "")


async def _click(stage, tracker, title):
    stage.model.script(Call("tracker__create", title=title), Say("It is open."))
    spot = await stage.mention("Open a ticket.", stage.new_spot())
    card = await stage.platform.post_with(title, spot.place, spot.thread)
    await stage.process.settle()
    tracker.calls.clear()
    started = time.time()
    await stage.platform.click(stage.owner, card, card.buttons[voice.APPROVE])
    await stage.platform.post_with("It is open.", spot.place, spot.thread)
    (ran,) = tracker.calls
    assert (ran.tool, ran.argument) == ("create", title)
    return ran.at - started


async def command_help(folder):
    seconds = []
    for _ in range(SAMPLES):
        started = time.perf_counter()
        subprocess.run(
            [Path(sys.executable).with_name("threadhand"), "--help"], check=True, capture_output=True
        )
        seconds.append(time.perf_counter() - started)
    yield latency("`threadhand --help`", 300, seconds)


async def idle(folder, seconds=45):
    """Long enough for a heartbeat on Discord. The two platforms' processes are added up."""
    async with (
        staged(Threadhand(), "Slack", folder / "idle-slack", 0) as slack,
        staged(Threadhand(), "Discord", folder / "idle-discord", 10) as discord,
    ):
        for stage in (slack, discord):
            await stage.start()
            await conversations(stage, 10, 1)
        before = slack.process.cpu() + discord.process.cpu()
        await asyncio.sleep(seconds)
        used = slack.process.cpu() + discord.process.cpu() - before
        for stage in (slack, discord):
            await stage.timed()
        yield Figure(
            "Idle CPU, share of a core",
            100 * used / seconds,
            0.5,
            "%",
            f"{1000 * used:.0f} ms in {seconds} s",
        )


_OWN = (history, long_log, full_store, stop, click, command_help, idle)
PARTS = {part.__name__: part for part in (*_OWN, live.crowd, live.first_text, live.attachment)}


async def measure(names, folder):
    figures = []
    for name in names:
        print(f"Measuring {name}", file=sys.stderr)
        figures += [figure async for figure in PARTS[name](folder)]
    return figures


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    names, machine = parser.parse_args().only, report.machine()
    with scratch() as folder:
        figures = uvloop.run(measure(names, folder))
    print(f"{machine}\n")
    print(report.table(["", "Measured", "At most", "Detail"], [figure.row() for figure in figures]))


if __name__ == "__main__":
    main()
