"""Many schedules in the real process: `uv run python -m benchmarks.schedules`. Exits with 1 on a miss.

It measures the CPU of an idle bot with 10,000 schedules, and people's turns while 1,000 are due at once.
"""

import asyncio
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.report import Figure, machine, table
from benchmarks.stage import staged
from benchmarks.threadhand import Threadhand
from bot.domain.people import Thread, Tier
from bot.domain.schedules import Plan, Timing
from bot.schedules import changes
from bot.store.database import beside_engine
from tests.fakes.model import Say

IDLE, DUE, IDLE_SECONDS, QUIET_TURNS = 10_000, 1_000, 10, 10


def add(stage, name, timings):
    """As the command line does, beside the running bot."""

    def save(conn):
        for number, timing in enumerate(timings):
            spot, id = stage.new_spot(), f"{name}{number:05}"
            person, place = map(stage.platform.key, (spot.person, spot.place))
            plan = Plan(
                id, timing, person, Thread(place), "#here", place, f"Report on {id}", tier=Tier.MEMBER
            )
            changes.save(conn, id, plan, time.time())

    with beside_engine(stage.folder / "data") as session:
        session.run(save)


async def turn_seconds(stage):
    turn = await stage.play()
    seconds = time.perf_counter() - turn.sent_at
    stage.check(turn)
    return seconds


async def idle_share(stage):
    await stage.process.settle()
    before, began = stage.process.cpu(), time.perf_counter()
    await asyncio.sleep(IDLE_SECONDS)
    return 100 * (stage.process.cpu() - before) / (time.perf_counter() - began)


async def burst(stage):
    """How long all runs took, and each of the turns that people had meanwhile."""
    due, ordinary = time.time() + 4, stage.model.respond

    def respond(seen):
        _, scheduled, id = seen.last.partition("Report on ")
        return Say(f"Report {id.split()[0]}") if scheduled else ordinary(seen)

    def reports():
        return sorted(post.text for post in stage.platform.messages if post.text.startswith("Report due"))

    stage.model.respond = respond
    await asyncio.to_thread(add, stage, "due", [Timing(at=due)] * DUE)
    await asyncio.sleep(due - time.time())
    turns = []
    while len(reports()) < DUE:
        assert time.time() - due < 300, f"only {len(reports())} have run"
        turns.append(await turn_seconds(stage))
        await asyncio.sleep(0.2)
    seconds = time.time() - due
    await stage.process.settle()
    assert reports() == [f"Report due{number:05}" for number in range(DUE)], "each must run once"
    return seconds, turns


async def main():
    print(machine())
    with TemporaryDirectory() as folder:
        async with staged(Threadhand(), "Slack", Path(folder, "bot"), 0) as stage:
            await stage.start()
            quiet = median([await turn_seconds(stage) for _ in range(QUIET_TURNS)])
            far = [Timing("Europe/Berlin", every=86_400 + number) for number in range(IDLE)]
            await asyncio.to_thread(add, stage, "idle", far)
            idle = await idle_share(stage)
            seconds, turns = await burst(stage)
    beside = f"median of {len(turns)}: {median(turns):.2f} s, against {quiet:.2f} s when quiet"
    figures = [
        Figure(f"CPU with {IDLE:,} idle schedules", idle, 1, "%", f"of one core, over {IDLE_SECONDS} s"),
        Figure(
            f"Slowest turn while {DUE:,} are due",
            max(turns),
            2,
            " s",
            f"{beside}; all ran in {seconds:.0f} s",
        ),
    ]
    print(table(("Figure", "Measured", "Target", "Detail"), [figure.row() for figure in figures]))
    return any(figure.value > figure.limit for figure in figures)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
