"""One command from start to end, within its limits."""

import asyncio
import os
import time
from asyncio.subprocess import Process
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from enum import Enum, auto
from subprocess import DEVNULL

from bot.tools.pipes import Pipe
from bot.tools.sandbox.runner import Job, Runner

MOST_OUTPUT = 256 << 20
_TICK = 0.05


class Cut(Enum):
    """Why a command was killed."""

    STOP = auto()
    TIME = auto()
    MEMORY = auto()
    DISK = auto()
    OUTPUT = auto()


@dataclass(frozen=True, slots=True)
class Watch:
    memory: int
    stopped: Callable[[], bool]
    overfull: Callable[[], bool]
    """It blocks, so it is called on a thread."""


@dataclass(frozen=True, slots=True)
class Ran:
    output: str
    ending: int | Cut


class _Output(asyncio.Protocol):
    """Keeps the start and the end of what a command prints, so that any amount takes the same memory."""

    def __init__(self, length: int) -> None:
        self._half, self._head, self._tail = length // 2, b"", b""
        self.total = 0
        self.closed = asyncio.get_running_loop().create_future()

    def data_received(self, data: bytes) -> None:
        self.total += len(data)
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:][-self._half :])[-self._half :]

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set_result(None)

    def __str__(self) -> str:
        missing = self.total - len(self._head) - len(self._tail)
        gap = f"\n[{missing:,} bytes left out. For all of it, send it to a file.]\n" if missing else ""
        return (self._head + gap.encode() + self._tail).decode(errors="replace")


async def run(runner: Runner, job: Job, watch: Watch, length: int) -> Ran:
    """About `length` bytes of output are kept. However this ends, no process of the job is left."""
    loop = asyncio.get_running_loop()
    ours, theirs = os.pipe()  # Not uvloop's socket, on which a command could not open /dev/stderr.
    with os.fdopen(theirs, "wb", 0) as writer:
        with suppress(OSError):  # For when it runs as another user. Only Linux has such a mode.
            os.fchmod(theirs, 0o622)
        pipe, output = await loop.connect_read_pipe(lambda: _Output(length), Pipe(os.fdopen(ours, "rb", 0)))
        with closing(pipe):
            process = await asyncio.create_subprocess_exec(
                *runner.argv(job),
                env=runner.env,
                stdin=DEVNULL,
                stdout=theirs,
                stderr=theirs,
                start_new_session=True,
            )
            writer.close()
            return await _follow(runner, job, watch, process, output)


async def _follow(runner: Runner, job: Job, watch: Watch, process: Process, output: _Output) -> Ran:
    exited = asyncio.create_task(process.wait(), name="shell exit")
    try:
        cut = await _watch(runner, job, watch, process.pid, exited, output)
    finally:
        try:
            if process.returncode is None:
                await asyncio.to_thread(runner.kill, job, process.pid)
        finally:
            with suppress(ProcessLookupError):
                process.kill()
        await asyncio.wait([output.closed, exited], timeout=2)
    return Ran(str(output), cut or exited.result())


async def _watch(
    runner: Runner, job: Job, watch: Watch, pid: int, exited: asyncio.Task[int], output: _Output
) -> Cut | None:
    def measure() -> Cut | None:
        if runner.memory(pid) > watch.memory:
            return Cut.MEMORY
        return Cut.DISK if watch.overfull() else None

    due = time.monotonic()
    deadline = due + job.seconds
    while True:
        await asyncio.wait([exited], timeout=_TICK)
        now = time.monotonic()
        if exited.done():
            return None
        if watch.stopped():
            return Cut.STOP
        if now >= deadline:
            return Cut.TIME
        if output.total > MOST_OUTPUT:
            return Cut.OUTPUT
        if now >= due:
            if cut := await asyncio.to_thread(measure):
                return cut
            due = now + 10 * (time.monotonic() - now)  # At most a tenth of the time goes on measuring.
