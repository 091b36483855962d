"""Kill the real process at random, under messages and faults on both platforms, and count what was lost."""

import sys
import time
from argparse import ArgumentParser
from collections import Counter
from contextlib import AsyncExitStack

import uvloop

from benchmarks import report
from benchmarks.chaos import audit
from benchmarks.chaos.fleet import Fleet
from benchmarks.chaos.sabotage import SABOTAGES
from benchmarks.chaos.storm import Storm
from benchmarks.chaos.world import opened
from benchmarks.process import scratch
from tests import postgres

STORIES = 2
"""For each check."""


async def run(options, folder):
    """Print the counts, and return whether every check passed."""
    machine, started = report.machine(), time.monotonic()
    harm = SABOTAGES.get(options.sabotage, lambda folder, life: None)
    async with AsyncExitStack() as stack:
        world = await stack.enter_async_context(opened(folder, options.threads, options.seed))
        if options.replicas:
            server = stack.enter_context(postgres.Server(durable=True))
            url = stack.enter_context(server.database(empty=True))
            storm = Fleet(world, options.seed, options.replicas, server, url)
        else:
            storm = Storm(world, options.seed, lambda life: harm(folder, life))
        await storm.run(options.messages, options.kills)
    misses = audit.misses(world)
    for name, found in misses.items():
        for miss in found[:STORIES]:
            print(f"{name}: {audit.story(miss, storm.kills)}\n")
    print(f"{machine} Seed {options.seed}, {time.monotonic() - started:.0f} s.\n")
    print(report.table(["Must be 0", "Count"], [(name, len(found)) for name, found in misses.items()]))
    done = load(world, storm.kills) | (storm.tallies() if options.replicas else {}) | world.faults
    print(report.table(["What was done", "Count"], done.items()))
    print(report.table(["What came of it", "Count"], audit.tallies(world).items()))
    return not any(misses.values())


def load(world, kills):
    asks, moments = world.asks.values(), Counter(moment for _, moment, _ in kills)
    rooms = {ask.room for ask in asks}
    return {
        "Messages": len(asks),
        "Messages sent with the bot offline": sum(ask.while_down for ask in asks),
        "Threads": sum(bool(room.thread) for room in rooms),
        "DMs": sum(not room.thread for room in rooms),
        "Kills": len(kills),
        "Kills with a turn or post under way": sum(busy for _, _, busy in kills),
        "Kills by moment": ", ".join(f"{name} {count}" for name, count in moments.most_common()),
    }


def main():
    parser = ArgumentParser(prog="python -m benchmarks.chaos", description=__doc__)
    parser.add_argument("--messages", type=int, default=2000)
    parser.add_argument("--threads", type=int, default=100)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--sabotage", choices=SABOTAGES, help="break a promise on purpose")
    either.add_argument(
        "--replicas",
        type=int,
        choices=range(2, 6),
        help="on PostgreSQL; half of the kills become freezes, restarts and database crashes",
    )
    options = parser.parse_args()
    if min(options.messages, options.threads, options.kills) < 1:
        parser.error("every size must be at least 1")
    with scratch() as folder:
        if not uvloop.run(run(options, folder)):
            sys.exit(1)


if __name__ == "__main__":
    main()
