"""1,000 Slack turns at once on a slow model. Exits with 1 if the loop or an acknowledgement is late."""

import asyncio
import gc
import resource
import sys
import time
from argparse import ArgumentParser
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import quantiles

import uvloop

from benchmarks import probe, profiling, report, scenes
from benchmarks.office import opened
from benchmarks.process import scratch
from benchmarks.report import Figure
from tests.fakes.model import Paced

SECONDS_PER_CHUNK = 0.5


class Envelopes(dict):
    """Stands for the fake Slack's record of what is not yet acknowledged, and times each."""

    def __init__(self):
        self._sent, self.waits = {}, []

    def __setitem__(self, id, envelope):
        self._sent[id] = time.perf_counter()
        super().__setitem__(id, envelope)

    def pop(self, id, default=None):
        if id in self:
            self.waits.append(time.perf_counter() - self._sent[id])
        return super().pop(id, default)


async def crowd(take, count, rate):
    """No answer passes its middle until all have begun. Returns the bot's memory at that point."""
    all_in, turns, began = asyncio.Event(), [], time.perf_counter()
    for number in range(count):
        await asyncio.sleep(began + number / rate - time.perf_counter())
        (call, result), answer = scenes.a_search(), scenes.an_answer()
        plan = take.plan(call, Paced(answer, SECONDS_PER_CHUNK, all_in, after=answer.chunks // 2))
        turns.append((await take.ask(plan), plan, result, answer))
    await take.office.process.until(lambda: all(len(plan.seen) == 2 for _, plan, *_ in turns))
    megabytes = take.office.process.megabytes()
    all_in.set()
    for spot, plan, result, answer in turns:
        await take.office.process.until(
            lambda seen=plan.seen[1], answer=answer: seen.sent >= answer.chunks - 1
        )
        await take.answered(spot, answer)
        assert len(plan.seen) == 2 and result in plan.seen[1].last
    return megabytes


async def measure(folder, options):
    settings = f"[limits]\nrunning_turns = {options.turns}\n"
    async with opened(folder / "bot", probed=True, settings=settings) as office, AsyncExitStack() as stack:
        process, take = office.process, scenes.Take(office, office.stages["Slack"])
        await scenes.turn(take)
        if options.profile:
            await stack.enter_async_context(profiling.sampled(process.pid, options.profile))
        take.stage.platform.sockets.unacked = envelopes = Envelopes()
        gc.disable()  # A pause of the fakes would pass for a late acknowledgement.
        await probe.read(process)
        began, spent = time.perf_counter(), process.cpu()
        megabytes = await crowd(take, options.turns, options.rate)
        busy = (process.cpu() - spent) / (time.perf_counter() - began)
        inside = await probe.read(process)
        lags = [1000 * lag for lag in inside["lags"]]
        assert not envelopes and len(envelopes.waits) >= options.turns
    name, cuts = f"{options.turns:,} turns in flight", quantiles(lags, n=100)
    detail = f"median {cuts[49]:.1f} ms, longest {max(lags):.0f} ms"
    detail += f", most CPU between two ticks {1000 * inside['work']:.0f} ms"
    detail += (
        f"; {len(inside['collections'])} full collections, {1000 * sum(inside['collections']):.0f} ms in all"
    )
    detail += f"; the bot {busy:.0%} busy, in {megabytes:.0f} MB"
    events = f"{len(envelopes.waits):,} events, for {options.rate:g} mentions a second"
    return [
        Figure(f"Event loop's lag at p99, {name}", cuts[98], 50, " ms", detail),
        Figure(f"Slowest Slack acknowledgement, {name}", 1000 * max(envelopes.waits), 1000, " ms", events),
    ]


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=1000)
    parser.add_argument("--rate", type=float, default=50, help="mentions a second")
    parser.add_argument("--profile", type=Path, metavar="FILE", help="run under py-spy")
    options, machine = parser.parse_args(), report.machine()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # Each turn holds a connection to the model.
    if options.profile:
        profiling.install()
    with scratch() as folder:
        figures = uvloop.run(measure(folder, options))
    print(f"{machine}\n\n{report.figures(figures)}")
    if options.profile:
        print(profiling.summary(options.profile))
    return any(figure.value > figure.limit for figure in figures)


if __name__ == "__main__":
    sys.exit(main())
