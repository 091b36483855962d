"""The long mode."""

import argparse
import sys
import time
from collections import Counter

from tests.simulation.run import report, simulate


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation")
    parser.add_argument("--seed", type=int, help="run this seed alone, and print its story")
    parser.add_argument("--seeds", type=int, default=1000, help="how many seeds to run")
    parser.add_argument("--first", type=int, default=0, help="the seed to start from")
    options = parser.parse_args()
    if options.seed is not None:
        print(report(world := simulate(options.seed)))
        return bool(world.violations)
    counts, failed = Counter(), []
    for seed in range(options.first, options.first + options.seeds):
        world = simulate(seed)
        counts += world.counts
        if world.violations:
            failed.append(world)
        for rule, detail in dict(reversed(world.violations)).items():
            print(f"seed {seed}: {rule}: {detail}", flush=True)
    if failed:
        print(report(min(failed, key=lambda world: len(world.story))))
    print(*(f"{number:9,} {what}" for what, number in sorted(counts.items())), sep="\n")
    print(f"{len(failed)} of {options.seeds} seeds failed, in {time.process_time():.0f} s of CPU.")
    return bool(failed)


sys.exit(main())
