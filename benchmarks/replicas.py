"""Replicas on PostgreSQL: two against one, a stop across them, a takeover, and the lock that they share."""

import asyncio
import os
import signal
import sys
import time
from contextlib import AsyncExitStack, asynccontextmanager
from statistics import mean

import asyncpg
import uvloop

from benchmarks import report, threadhand
from benchmarks.process import Process, scratch
from benchmarks.report import Figure
from benchmarks.stage import staged
from bot.store.postgres import BATCH_LOCK, LOCKS
from tests import postgres
from tests.fakes.model import Say, Stall

SLOTS, MODEL_SECONDS, SLOW_TURNS = 4, 1.5, 32
STOPS, FAST_TURNS = 10, 50
HELD = f"SELECT count(*) FROM pg_locks WHERE classid = {LOCKS} AND objid = {BATCH_LOCK} AND granted"


class Replicas:
    def __init__(self, stage, url, limits):
        self._stage, self.url, self.running = stage, url, []
        text = threadhand.config(stage.model, {stage.platform: stage.owner})
        (stage.folder / "threadhand.toml").write_text(f'database_url = "{url}"\n{text}\n[limits]\n{limits}')

    async def add(self):
        """Slack then sends its events to the new one."""
        stage, sockets = self._stage, self._stage.platform.sockets
        before, command = sockets.current, [sys.executable, "-m", "bot", "run"]
        self.running.append(
            new := Process(command, stage.folder, threadhand.tokens(stage.model, stage.platform))
        )
        await new.until(lambda: sockets.current is not before)
        return sockets.current

    async def stop(self):
        await asyncio.gather(*(process.stop() for process in self.running))


@asynccontextmanager
async def opened(server, folder, limits=""):
    async with AsyncExitStack() as stack:
        url = stack.enter_context(server.database())
        stage = await stack.enter_async_context(staged(threadhand.Threadhand(), "Slack", folder, 0))
        replicas = Replicas(stage, url, limits)
        stack.push_async_callback(replicas.stop)
        yield stage, replicas


async def answered_once(stage, spots, text):
    def answers(spot):
        return sum(text in post.text for post in stage.platform.posts(spot.place, spot.thread))

    await stage.platform.until(lambda: all(map(answers, spots)), timeout=60)
    assert set(map(answers, spots)) == {1}


async def two_against_one(server, folder):
    asked_at = []

    async def slowly(seen):
        asked_at.append(time.perf_counter())
        await asyncio.sleep(MODEL_SECONDS)
        return Say("Done.")

    async def seconds_for(turns):
        began = time.perf_counter()
        await answered_once(
            stage, [await stage.mention("Hello", stage.new_spot()) for _ in range(turns)], "Done."
        )
        return time.perf_counter() - began

    async with opened(server, folder / "slow", f"running_turns = {SLOTS}") as (stage, replicas):
        stage.model.respond, seconds, gaps = slowly, [], []
        for number in (1, 2):
            await replicas.add()
            await seconds_for(number * SLOTS)  # The first turn loads the model's SDK.
            asked_at.clear()
            seconds.append(await seconds_for(SLOW_TURNS))
            rounds = zip(asked_at, asked_at[number * SLOTS :], strict=False)
            gaps.append(1000 * mean(then - first - MODEL_SECONDS for first, then in rounds))
    gain = seconds[0] / seconds[1]
    detail = (
        f"{SLOW_TURNS} turns in {seconds[1]:.1f} s against {seconds[0]:.1f} s; "
        f"a slot waits {gaps[1]:.0f} ms between model calls against {gaps[0]:.0f} ms"
    )
    return "Two replicas against one", f"{gain:.2f}x", f"at least 1.8x: {report.verdict(gain >= 1.8)}", detail


async def stop_and_takeover(server, folder):
    async with opened(server, folder / "stop") as (stage, replicas):
        model, stops = stage.model, []
        model.respond = lambda seen: Stall(Say("Never finished."))
        await replicas.add()
        *spots, last = [await stage.mention("Think", stage.new_spot()) for _ in range(STOPS + 1)]
        await model.until(lambda: len(model.requests) == STOPS + 1)
        await replicas.add()
        for spot in spots:
            began = time.perf_counter()
            await stage.mention("!stop", spot)
            await answered_once(stage, [spot], "Stopped by")
            stops.append(time.perf_counter() - began)

        model.respond, began = lambda seen: Say("Thought."), time.perf_counter()
        os.kill(replicas.running[0].pid, signal.SIGKILL)
        await answered_once(stage, [last], "Thought.")
        takeover = Figure("Takeover after a kill", time.perf_counter() - began, 10, " s", "until the answer")
    return report.latency("Stop across replicas, until its notice", 500, stops).row(), takeover.row()


async def lock_per_turn(server, folder):
    """The share of samples in which the lock is held, spread over the turns."""

    async def held_during(play):
        samples, began, playing = [], time.perf_counter(), asyncio.create_task(play)
        while not playing.done():
            samples.append(await watcher.fetchval(HELD))
            await asyncio.sleep(0.005)
        playing.result()
        return 1000 * mean(samples) * (time.perf_counter() - began) / FAST_TURNS

    async def play(at_once):
        for _ in range(FAST_TURNS // at_once):
            await stage.answered(turns := [await stage.ask() for _ in range(at_once)])
            for turn in turns:
                stage.check(turn)

    async with opened(server, folder / "lock") as (stage, replicas):
        await replicas.add()
        await replicas.add()
        stage.platform.sockets.spread = True
        watcher = await asyncpg.connect(replicas.url)
        await play(FAST_TURNS)
        alone, together = await held_during(play(1)), await held_during(play(FAST_TURNS))
        await watcher.close()
    detail = f"so at most {1000 / together:.0f} turns a second; {alone:.1f} ms for a turn by itself"
    return (
        f"The lock is held, for each of {FAST_TURNS} standard turns at once",
        f"{together:.1f} ms",
        "",
        detail,
    )


async def run(server, folder):
    machine = report.machine()
    rows = [await two_against_one(server, folder), *await stop_and_takeover(server, folder)]
    rows.append(await lock_per_turn(server, folder))
    print(f"{machine} PostgreSQL {server.sql('SHOW server_version').split()[0]} on the same cores.\n")
    print(report.table(["Measure", "Result", "Target", "Detail"], rows))


if __name__ == "__main__":
    with scratch() as folder, postgres.Server(durable=True) as server:
        uvloop.run(run(server, folder))
