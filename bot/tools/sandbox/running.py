"""One command from start to end, within its limits."""

import asyncio
import os
import time
from asyncio.subprocess import Process
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import Enum, auto
from subprocess import DEVNULL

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
    """It blocks."""


@dataclass(frozen=True, slots=True)
class Ran:
    output: str
    ending: int | Cut


class _Ends:
    """The start and the end of a stream."""

    def __init__(self, length: int) -> None:
        self._half, self._head, self._tail = length // 2, b"", b""
        self.total = 0

    async def drain(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(1 << 18):
            self.total += len(chunk)
            room = self._half - len(self._head)
            self._head += chunk[:room]
            self._tail = (self._tail + chunk[room:][-self._half :])[-self._half :]

    def __str__(self) -> str:
        missing = self.total - len(self._head) - len(self._tail)
        gap = f"\n[{missing:,} bytes left out. For all of it, send it to a file.]\n" if missing else ""
        return (self._head + gap.encode() + self._tail).decode(errors="replace")


async def run(runner: Runner, job: Job, watch: Watch, length: int) -> Ran:
    """About `length` bytes of output are kept. However this ends, no process of the job is left."""
    ours, theirs = os.pipe()  # Not uvloop's socket, on which a command could not open /dev/stderr.
    with os.fdopen(theirs, "wb", 0) as writer, _reading(ours) as output:
        with suppress(OSError):  # For when it runs as another user. Only Linux has such a mode.
            os.fchmod(theirs, 0o622)
        process = await asyncio.create_subprocess_exec(
            *runner.argv(job),
            env=runner.env,
            stdin=DEVNULL,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
        )
        writer.close()
        return await _follow(runner, job, watch, process, output, _Ends(length))


@contextmanager
def _reading(pipe: int) -> Iterator[asyncio.StreamReader]:
    """uvloop's `connect_read_pipe` closes a pipe twice, and the second time can hit another thread's file."""
    loop, stream = asyncio.get_running_loop(), asyncio.StreamReader()

    def read() -> None:
        if chunk := os.read(pipe, 1 << 16):
            stream.feed_data(chunk)
        else:
            loop.remove_reader(pipe)
            stream.feed_eof()

    loop.add_reader(pipe, read)
    try:
        yield stream
    finally:
        loop.remove_reader(pipe)
        os.close(pipe)


async def _follow(
    runner: Runner, job: Job, watch: Watch, process: Process, output: asyncio.StreamReader, ends: _Ends
) -> Ran:
    reading = asyncio.create_task(ends.drain(output), name="shell output")
    exited = asyncio.create_task(process.wait(), name="shell exit")
    try:
        cut = await _watch(runner, job, watch, process.pid, exited, ends)
    finally:
        try:
            if process.returncode is None:
                await asyncio.to_thread(runner.kill, job, process.pid)
        finally:
            with suppress(ProcessLookupError):
                process.kill()
        await asyncio.wait([reading, exited], timeout=2)
        reading.cancel()
    return Ran(str(ends), cut or exited.result())


async def _watch(
    runner: Runner, job: Job, watch: Watch, pid: int, exited: asyncio.Task[int], ends: _Ends
) -> Cut | None:
    def measure() -> Cut | None:
        return Cut.MEMORY if runner.memory(pid) > watch.memory else Cut.DISK if watch.overfull() else None

    due = time.monotonic()
    deadline = due + job.seconds
    while not (await asyncio.wait([exited], timeout=_TICK))[0]:
        now = time.monotonic()
        if watch.stopped():
            return Cut.STOP
        if now >= deadline:
            return Cut.TIME
        if ends.total > MOST_OUTPUT:
            return Cut.OUTPUT
        if now >= due:
            if cut := await asyncio.to_thread(measure):
                return cut
            due = now + 10 * (time.monotonic() - now)  # At most a tenth of the time goes on measuring.
    return None
