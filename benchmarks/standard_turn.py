"""The standard turn through Slack and Discord: Threadhand beside nanobot, interleaved in one run."""

import gc
import os
import socket
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections import defaultdict
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import mean, median

import uvloop

from benchmarks import nanobot, profiling, report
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
BOTS = {"threadhand": Threadhand, "nanobot": nanobot.Nanobot}


async def singles(stage, figures):
    costs, waits = zip(*[await stage.timed() for _ in range(SINGLES)], strict=True)
    figures[CPU].append(1000 * mean(costs))  # A mean, so that collections and checkpoints count.
    figures[WAIT] += [1000 * wait for wait in waits]


async def burst(stage, figures):
    clocks = (time.perf_counter, stage.process.cpu, time.process_time, stage.process.children_cpu)
    before = [clock() for clock in clocks]
    turns = [await stage.ask() for _ in range(PEOPLE)]
    await stage.answered(turns)
    elapsed, *busy = [clock() - start for clock, start in zip(clocks, before, strict=True)]
    await stage.process.settle()
    for turn in turns:
        stage.check(turn)
    cost = 1000 * (stage.process.cpu() - before[1]) / PEOPLE
    for name, value in zip(BURST, [cost, *(100 * seconds / elapsed for seconds in busy)], strict=True):
        figures[name].append(value)
    figures[RATE].append(PEOPLE / elapsed)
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


def listing(medians, title, names):
    rows = [[name, *(f"{figures[name]:.1f}" for figures in medians.values())] for name in names]
    return report.table([title, *(f"{bot}, {platform}" for platform, bot in medians)], rows)


def isolate():
    """Run again in a network namespace that has only loopback."""
    if [name for _, name in socket.if_nameindex()] == ["lo"] and "BENCHMARK_ISOLATED" in os.environ:
        return
    inside = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    env = {**os.environ, "BENCHMARK_ISOLATED": "1", "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    if "BENCHMARK_ISOLATED" in os.environ or subprocess.run([*inside, "true"], env=env).returncode:
        sys.exit(
            "nanobot runs only in a loopback-only network namespace, which takes `unshare -rn` and `ip`."
        )
    os.execvpe(inside[0], [*inside, *sys.orig_argv], env)


def parse():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--platforms", nargs="+", choices=PLATFORMS, default=list(PLATFORMS))
    parser.add_argument("--bots", nargs="+", choices=BOTS, default=list(BOTS))
    parser.add_argument("--trickle", action="store_true", help="write each chunk of a stream by itself")
    parser.add_argument("--profile", type=Path, metavar="FOLDER", help="run Threadhand alone, under py-spy")
    return parser.parse_args()


def main():
    options, machine = parse(), report.machine()
    if options.profile:
        options.bots = ["threadhand"]
        options.profile.mkdir(parents=True, exist_ok=True)
        profiling.install()
    if "nanobot" in options.bots:
        nanobot.install()
        isolate()
    with scratch() as folder:
        medians = uvloop.run(measure(options, folder))
    print(f"{machine} Medians of {options.rounds} rounds.\n")
    both = set(options.bots) == set(BOTS)
    print(comparison(medians, options.platforms) if both else listing(medians, "", TARGETS))
    print(listing(medians, f"With {PEOPLE} at once", BURST))
    for platform in options.platforms if options.profile else ():
        print(f"{platform}:\n\n{profiling.summary(options.profile / f'{platform.lower()}.folded')}")


if __name__ == "__main__":
    main()
