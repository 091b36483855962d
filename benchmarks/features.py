"""Every interface and feature, at a usual size and at ten times that, ranked by its gap to the floor."""

import gc
import json
import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import mean, median

import uvloop

from benchmarks import floor, profiling, report, scenes, targets, terminal
from benchmarks.inputs import plain
from benchmarks.office import opened
from benchmarks.process import scratch
from benchmarks.stage import PLATFORMS

SCALES = (1, 10)


@dataclass
class Timed(scenes.Take):
    cpu: float = 0
    whole: float = 0
    traffic: tuple = ()
    """What passed between the bot and the model."""

    @asynccontextmanager
    async def timed(self, process=None):
        process, traffic = process or self.office.process, self.office.director.traffic
        await process.settle()
        first, spent, began = len(traffic), process.cpu_with_helpers(), time.perf_counter()
        yield
        self.whole = time.perf_counter() - began
        await process.settle()
        self.cpu, self.traffic = process.cpu_with_helpers() - spent, traffic[first:]

    async def pause(self):
        await self.office.process.settle()


async def _terminal(take):
    return await take.office.stack.enter_async_context(terminal.chatting(take.office))


async def terminal_turn(take):
    screen, (call, result) = await take.office.once(_terminal, partial(_terminal, take)), scenes.a_search()
    plan = take.plan(call, answer := scenes.an_answer(scenes.ANSWER * take.scale))
    async with take.timed(screen.process):
        screen.enter(f"{plain(scenes.QUESTION * take.scale)} {plan.tag}")
        await screen.shows(answer.text)
    assert result in plan.seen[1].last
    screen.enter("!new")
    await screen.shows("afresh")


async def command_help(take):
    take.cpu, take.whole, output = terminal.run(take.office, terminal.COMMAND, "--help")
    assert "doctor" in output


async def command_list(take):
    command = terminal.COMMAND, "conversations", "list", "--json", f"--limit={10 * take.scale}"
    take.cpu, take.whole, output = terminal.run(take.office, *command)
    assert len(json.loads(output)["conversations"]) == 10 * take.scale


@dataclass(frozen=True)
class Case:
    name: str
    scene: Callable
    size: str
    interfaces: tuple = ("Slack",)
    floor: Callable = floor.same_traffic
    samples: int = 8
    target: tuple | None = None
    """What the latency is called, and its limit in ms at the usual size."""


BOTH = tuple(PLATFORMS)
CASES = (
    Case("turn", scenes.turn, "150 characters in, 600 out", BOTH),
    Case("turn", terminal_turn, "150 characters in, 600 out", ("Terminal",), samples=4),
    Case("turn", scenes.http_turn, "150 characters in, 600 out", ("HTTP",)),
    Case(
        "approval",
        scenes.approval,
        "100-character argument",
        BOTH,
        target=("Approve to the call's start", 20),
    ),
    Case("steer", scenes.steer, "1 message", BOTH, samples=4),
    Case("stop", scenes.stop, "After 600 characters", BOTH, target=("`!stop` to the model call's end", 100)),
    Case("streaming", scenes.streaming, "60 chunks, 5 ms apart", BOTH, samples=2),
    Case("attachment", scenes.attachment, "5,000 rows of CSV", BOTH, samples=4),
    Case("compaction", scenes.compaction, "12,800-token window", samples=3),
    Case("recall", scenes.recall, "100 entries"),
    Case("remember", scenes.remember, "70 characters"),
    Case("schedule", scenes.schedule, "1 due", samples=2),
    Case("shell", scenes.shell, "1 kB in and out"),
    Case("events", scenes.http_events, "2 turns", ("HTTP",), partial(floor.page, rows=8)),
    Case("console", scenes.console_page, "2 turns", ("HTTP",), partial(floor.page, rows=8)),
    Case("help", command_help, "No size", ("CLI",), floor.python, 4, ("`threadhand --help`", 300)),
    Case("list", command_list, "10 conversations", ("CLI",), floor.python, 2),
)


@dataclass(frozen=True)
class Result:
    case: Case
    interface: str
    cpu: list
    floor: list
    waits: list
    """Each by scale."""

    @property
    def gap(self):
        return max(ours / least for ours, least in zip(self.cpu, self.floor, strict=True))

    def row(self):
        columns = self.cpu, self.floor, map(median, self.waits)
        pairs = (" / ".join(f"{1000 * seconds:,.1f}" for seconds in column) for column in columns)
        growth = f"{self.cpu[1] / self.cpu[0]:.1f}x"
        return self.case.name, self.interface, self.case.size, f"{self.gap:.1f}x", *pairs, growth


async def play(case, interface, office, floors):
    """The sizes and the floor alternate. A first playing of each, which pays for imports, is dropped."""
    platform = interface if interface in PLATFORMS else "Slack"
    cpu, least, waits = ({scale: [] for scale in SCALES} for _ in range(3))
    for scale in SCALES:
        await case.scene(Timed(office, office.stages[platform], scale))
    for scale in SCALES * case.samples:
        await case.scene(take := Timed(office, office.stages[platform], scale))
        await case.floor(
            bare := Timed(floors[platform], floors[platform].stage, scale, files=take.files), take
        )
        cpu[scale].append(take.cpu)
        least[scale].append(bare.cpu)
        waits[scale].append(take.wait or take.whole)
        office.director.forget()
    return Result(
        case, interface, [*map(mean, cpu.values())], [*map(mean, least.values())], [*waits.values()]
    )


async def rank(cases, folder, profile):
    async with opened(folder / "office") as office, AsyncExitStack() as stack:
        floors = {name: await stack.enter_async_context(floor.opened(name, folder)) for name in PLATFORMS}
        for stage in office.stages.values():
            await scenes.many(scenes.Take(office, stage))
        results = []
        if profile:
            await stack.enter_async_context(profiling.sampled(office.process.pid, profile))
        for case in cases:
            for interface in case.interfaces:
                gc.freeze()  # Or the fakes would pause to walk every message so far.
                results.append(await play(case, interface, office, floors))
                print(*results[-1].row(), sep="\t", file=sys.stderr)
    return sorted(results, key=lambda result: -result.gap)


async def measure(names, folder, profile):
    async with AsyncExitStack() as stack:
        idle = await stack.enter_async_context(targets.idling(folder)) if "idle" in names else None
        cases = [
            replace(case, samples=case.samples * (5 if profile else 1))
            for case in CASES
            if case.name in names
        ]
        results = await rank(cases, folder, profile) if cases else []
        figures = [
            report.latency(f"{target[0]}, {result.interface}", target[1], result.waits[0])
            for result in results
            if (target := result.case.target)
        ]
        for name in [name for name in names if name in targets.PARTS]:
            print(f"Measuring {name}", file=sys.stderr)
            figures += [figure async for figure in targets.PARTS[name](folder)]
        return results, figures + ([await idle()] if idle else [])


def main():
    names = [*dict.fromkeys(case.name for case in CASES), *targets.PARTS, "idle"]
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--profile", type=Path, metavar="FILE", help="take more samples, under py-spy")
    options, machine = parser.parse_args(), report.machine()
    if options.profile:
        profiling.install()
    with scratch() as folder:
        results, figures = uvloop.run(measure(options.only, folder, options.profile))
    print(f"{machine} Pairs are for the usual size, and ten times that.\n")
    if results:
        heading = ["", "Through", "Usual size", "Gap", "CPU, ms", "Floor, ms", "Latency, ms", "CPU growth"]
        print(report.table(heading, [result.row() for result in results]))
    if figures:
        print(report.figures(figures))
    if options.profile:
        print(profiling.summary(options.profile))


if __name__ == "__main__":
    main()
