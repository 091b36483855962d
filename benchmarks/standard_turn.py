"""The standard turn through Slack and Discord: Threadhand beside two rivals and the floor, in one run."""

import gc
import sys
import time
from argparse import ArgumentParser
from collections import defaultdict
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import mean, median

import uvloop

from benchmarks import chart, profiling, report, rivals
from benchmarks.floor import Floor
from benchmarks.hermes import Hermes
from benchmarks.nanobot import Nanobot
from benchmarks.process import scratch
from benchmarks.stage import PEOPLE, PLATFORMS, staged
from benchmarks.threadhand import Threadhand

CPU, WAIT, RATE, MEMORY = (
    "CPU per turn, ms",
    "Event to first model request, ms",
    "Turns a second",
    "Resident memory, MB",
)
TARGETS = {CPU: (1 / 3, 1 / 5), WAIT: (1 / 3, 1 / 5), RATE: (3, 6), MEMORY: (1, 0.6)}
"""The least and the goal, as Threadhand's figure over nanobot's."""
BURST = ("Bot's CPU per turn, ms", "Bot busy, %", "Fakes busy, %", "MCP server busy, %")
SINGLES = 20
SLOW_SINGLES, SLOW_BURST = 2, 10
"""A slow bot plays fewer single turns, and one small burst."""
BOTS = {"floor": Floor, "threadhand": Threadhand, "nanobot": Nanobot, "hermes": Hermes}
RIVALS = ("nanobot", "hermes")


async def singles(stage, figures):
    count = SLOW_SINGLES if stage.bot.slow else SINGLES
    costs, waits = zip(*[await stage.timed() for _ in range(count)], strict=True)
    figures[CPU].append(1000 * mean(costs))  # A mean, so that collections and checkpoints count.
    figures[WAIT] += [1000 * wait for wait in waits]


async def burst(stage, figures):
    if stage.bot.slow and figures[RATE]:
        return
    count = SLOW_BURST if stage.bot.slow else PEOPLE
    clocks = (time.perf_counter, stage.process.cpu, time.process_time, stage.process.children_cpu)
    before = [clock() for clock in clocks]
    turns = [await stage.ask() for _ in range(count)]
    await stage.answered(turns)
    elapsed, *busy = [clock() - start for clock, start in zip(clocks, before, strict=True)]
    await stage.process.settle()
    for turn in turns:
        stage.check(turn)
    cost = 1000 * (stage.process.cpu() - before[1]) / count
    for name, value in zip(BURST, [cost, *(100 * seconds / elapsed for seconds in busy)], strict=True):
        figures[name].append(value)
    figures[RATE].append(count / elapsed)
    figures[MEMORY].append(stage.process.megabytes())


async def measure(options, folder):
    """Returns the medians, by platform and bot."""
    turns = (options.rounds + 1) * (SINGLES + PEOPLE) + 1
    async with AsyncExitStack() as stack:
        stages = {}
        for platform in options.platforms:
            for bot in (BOTS[name]() for name in options.bots):
                where = folder / f"{bot.name}-{platform}"
                stage = await stack.enter_async_context(staged(bot, platform, where, turns, options.trickle))
                await stage.start()
                await stage.timed()
                if not bot.slow:
                    await burst(stage, defaultdict(list))
                await singles(stage, defaultdict(list))
                stages[platform, bot.name] = stage
                if options.profile:
                    file = options.profile / f"{platform.lower()}.folded"
                    await stack.enter_async_context(profiling.sampled(stage.process.pid, file))
        figures = {key: defaultdict(list) for key in stages}
        for number in range(options.rounds):
            print(f"Round {number + 1} of {options.rounds}", file=sys.stderr)
            gc.freeze()  # Or the fakes would pause to walk every message so far.
            for phase in (singles, burst):
                for key in list(stages)[:: -1 if number % 2 else 1]:
                    await phase(stages[key], figures[key])
    return {key: {name: median(values) for name, values in found.items()} for key, found in figures.items()}


def comparison(medians, platforms):
    rows = []
    for name, (least, goal) in TARGETS.items():
        for platform in platforms:
            ours, theirs = (medians[platform, bot][name] for bot in ("Threadhand", "nanobot"))
            ratio = ours / theirs
            met = [ratio >= limit if name == RATE else ratio <= limit for limit in (least, goal)]
            targets = f"{least:.2g}x: {report.verdict(met[0])}", f"{goal:.2g}x: {report.verdict(met[1])}"
            rows.append([name, platform, f"{ours:.1f}", f"{theirs:.1f}", f"{ratio:.2f}x", *targets])
    return report.table(["", "Platform", "Threadhand", "nanobot", "Ratio", "Least", "Goal"], rows)


def listing(medians, names):
    rows = [
        [bot, platform, *(f"{found[name]:,.1f}" for name in names)]
        for (platform, bot), found in medians.items()
    ]
    return report.table(["", "Platform", *names], rows)


def parse():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--platforms", nargs="+", choices=PLATFORMS, default=list(PLATFORMS))
    parser.add_argument("--bots", nargs="+", choices=BOTS, default=list(BOTS))
    parser.add_argument("--trickle", action="store_true", help="write each chunk of a stream by itself")
    parser.add_argument("--profile", type=Path, metavar="FOLDER", help="run Threadhand alone, under py-spy")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the figures as SVG")
    return parser.parse_args()


def main():
    options, machine = parse(), report.machine()
    if options.profile:
        options.bots = ["threadhand"]
        options.profile.mkdir(parents=True, exist_ok=True)
        profiling.install()
    if chosen := [BOTS[name]() for name in options.bots if name in RIVALS]:
        for rival in chosen:
            rival.install()
        rivals.isolate()
    with scratch() as folder:
        medians = uvloop.run(measure(options, folder))
    print(f"{machine} Medians of {options.rounds} rounds.\n")
    print(listing(medians, TARGETS))
    if {"threadhand", "nanobot"} <= set(options.bots):
        print(comparison(medians, options.platforms))
    print(f"During the bursts:\n\n{listing(medians, BURST)}")
    if options.chart:
        first = {bot: found for (platform, bot), found in medians.items() if platform == options.platforms[0]}
        title = f"The standard turn on {options.platforms[0]}. Less is better, except for turns a second"
        options.chart.write_text(chart.bars(title, TARGETS, first))
    for platform in options.platforms if options.profile else ():
        print(f"{platform}:\n\n{profiling.summary(options.profile / f'{platform.lower()}.folded')}")


if __name__ == "__main__":
    main()
