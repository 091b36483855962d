"""Runs `threadhand` with an observer in its event loop, which writes to probe.json at each SIGUSR1."""

import asyncio
import gc
import json
import signal
import time
from collections import Counter
from pathlib import Path

FILE = "probe.json"
TICK = 0.01


class Observer:
    def __init__(self):
        self._lags, self._work, self._timer = [], 0, None
        self._collections = []
        gc.callbacks.append(self._collecting)

    def _collecting(self, phase, about):
        if about["generation"] == 2:
            began = self._collections.pop() if phase == "stop" else 0
            self._collections.append(time.thread_time() - began)

    def _tick(self, due=None, spent=None):
        now, cpu = time.perf_counter(), time.thread_time()
        if due:
            self._work = max(self._work, cpu - spent)
            # A stall delays every tick that fell in it, not only the first.
            late = max(0, now - due)
            self._lags += [late - missed * TICK for missed in range(int(late / TICK) + 1)]
        self._timer = asyncio.get_running_loop().call_later(TICK, self._tick, now + TICK, cpu)

    def report(self):
        """Since the last report: the lags, the most CPU between two ticks, and each full collection's."""
        if self._timer:
            self._timer.cancel()
        objects = Counter(type(thing).__qualname__ for thing in gc.get_objects())
        found = {
            "tasks": len(asyncio.all_tasks()),
            "lags": self._lags,
            "work": self._work,
            "objects": objects,
        }
        found["collections"] = self._collections
        with Path(FILE).open("a") as file:
            print(json.dumps(found), file=file)
        self._lags, self._work, self._collections = [], 0, []
        self._tick()


async def read(process):
    """From outside: ask a process that runs this file for a report."""
    file = process.log.with_name(FILE)
    file.write_text("")
    process.signal(signal.SIGUSR1)
    await process.until(lambda: file.read_text().endswith("\n"))
    return json.loads(file.read_text())


if __name__ == "__main__":
    from bot.cli.main import main

    observer = Observer()
    signal.signal(signal.SIGUSR1, lambda *_: asyncio.get_running_loop().call_soon_threadsafe(observer.report))
    raise SystemExit(main())
