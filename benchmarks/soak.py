"""The features, over and over. Exits with 1 unless memory, tasks and file handles stay flat."""

import asyncio
import gc
import sys
import time
from argparse import ArgumentParser
from collections import Counter
from dataclasses import dataclass
from statistics import median

import uvloop

from benchmarks import probe, report, scenes
from benchmarks.office import opened
from benchmarks.process import scratch

IN_CHAT = (
    *[scenes.turn] * 4,
    *(scenes.approval, scenes.steer, scenes.stop, scenes.streaming, scenes.attachment),
    *(scenes.compaction, scenes.recall, scenes.remember, scenes.schedule, scenes.shell),
)
OVER_HTTP = (scenes.http_turn, scenes.http_events, scenes.console_page)
SLACK = {"Memory, MB": 3, "Tasks": 2, "File handles": 4, "Threads": 2}
"""How far the last third's median may lie above the middle third's. The first third fills the caches."""
ROWS = 10


@dataclass(frozen=True)
class Sample:
    minute: float
    scenes: int
    levels: dict
    objects: Counter


async def play_all(office):
    """All at once. Returns how many."""
    plays = [(scene, stage) for scene in IN_CHAT for stage in office.stages.values()]
    plays += [(scene, office.stages["Slack"]) for scene in OVER_HTTP]
    await asyncio.gather(*(scene(scenes.Take(office, stage)) for scene, stage in plays))
    await office.process.settle(share=0.05)
    office.director.forget()
    office.tracker.calls.clear()
    for stage in office.stages.values():
        assert not stage.platform.violations, stage.platform.violations
    return len(plays)


async def soak(folder, minutes, share):
    async with opened(folder / "soak", probed=True) as office:
        process, samples, played = office.process, [], 0
        began, spent = time.monotonic(), process.cpu()
        while len(samples) < 3 or samples[-1].minute < minutes:
            played += await play_all(office)
            await asyncio.sleep(began + (process.cpu() - spent) / share - time.monotonic())
            inside = await probe.read(process)
            levels = process.megabytes(), inside["tasks"], process.count("fd"), process.count("task")
            minute, levels = (time.monotonic() - began) / 60, dict(zip(SLACK, levels, strict=True))
            samples.append(Sample(minute, played, levels, Counter(inside["objects"])))
            print(*row(samples[-1]), sep="\t", file=sys.stderr)
            gc.freeze()  # Or the fakes would pause to walk every message so far.
        return samples


def row(sample):
    return f"{sample.minute:.1f}", f"{sample.scenes:,}", *(f"{n:.4g}" for n in sample.levels.values())


def judge(samples):
    """Prints the tables, and returns whether all was flat."""
    shown = sorted({round(n * (len(samples) - 1) / ROWS) for n in range(ROWS + 1)})
    print(report.table(["Minute", "Uses", *SLACK], [row(samples[n]) for n in shown]))
    third, rows, flat = len(samples) // 3, [], True
    middle, last = samples[-2 * third : -third], samples[-third:]
    for name, slack in SLACK.items():
        before, after = (median(sample.levels[name] for sample in part) for part in (middle, last))
        flat &= (met := after - before <= slack)
        rows.append([name, f"{before:.4g}", f"{after:.4g}", f"+{slack}: {report.verdict(met)}"])
    print(report.table(["", "Middle third", "Last third", "At most"], rows))
    if not flat:
        grown = (last[-1].objects - middle[0].objects).most_common(15)
        print(report.table([f"Objects gained in {last[-1].scenes - middle[0].scenes:,} uses", ""], grown))
    return flat


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument(
        "--share", type=float, default=0.1, help="of a core, for the bot; 1 finds a leak sooner"
    )
    options, machine = parser.parse_args(), report.machine()
    with scratch() as folder:
        samples = uvloop.run(soak(folder, options.minutes, options.share))
    print(f"{machine}\n")
    return not judge(samples)


if __name__ == "__main__":
    sys.exit(main())
