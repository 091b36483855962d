"""A server as a child process.

The SDK's own transport holds a line of any length in memory, and leaves processes behind after a `kill -9`.
"""

import asyncio
import logging
import os
import re
import signal
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from subprocess import DEVNULL, PIPE, Popen
from typing import Any, TextIO

import anyio
from anyio.abc import ObjectStream
from mcp import types
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage

from bot.config.environment import Target
from bot.tools.mcp.link import MOST_BYTES, TOO_LARGE, Link
from bot.tools.mcp.stderr import Stderr
from bot.tools.pipes import Pipe

log = logging.getLogger(__name__)

_GRACE_SECONDS = 1
_LAST_WORDS_SECONDS = 0.5
# Leads the server's process group, and ends it once its input closes: that is, however the bot dies.
_GUARD = f"trap '' HUP TERM TTIN TTOU; read _; kill -TERM 0; sleep {_GRACE_SECONDS}; kill -KILL 0"
_EDGE = 200
_ID, _VERSION = rb'"id":(\d+)', rb'"jsonrpc":"2\.0"'
_ANSWER_STARTS = re.compile(rb'\{(?:%b,|%b,)*"(?:result|error)":' % (_ID, _VERSION))
_ANSWER_ENDS = re.compile(rb",%b(?:,%b)?\}$" % (_ID, _VERSION))


@asynccontextmanager
async def transport(target: Target, link: Link, stderr: Stderr) -> AsyncIterator[Any]:
    loop, output = asyncio.get_running_loop(), asyncio.StreamReader()
    async with AsyncExitStack() as stack:
        errors = await stack.enter_async_context(stderr.pipe())
        child = _Child(target, stack.enter_context(_process_group()), errors)
        stack.push_async_callback(child.stop)
        with anyio.CancelScope(shield=True):
            writing, _ = await loop.connect_write_pipe(asyncio.Protocol, Pipe(child.process.stdin))
            stack.callback(writing.close)
            reader = asyncio.StreamReaderProtocol(output)
            reading, _ = await loop.connect_read_pipe(lambda: reader, Pipe(child.process.stdout))
        # What it left behind may keep its output open, and so hide its death.
        child.exit.add_done_callback(lambda _: loop.call_later(_LAST_WORDS_SECONDS, reading.close))
        stack.callback(reading.close)
        messages = _Messages(target.name, child, writing, output, link)
        yield messages, messages


@contextmanager
def _process_group() -> Iterator[int]:
    with Popen(
        ["/bin/sh", "-c", _GUARD], stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env={}, process_group=0
    ) as guard:
        try:
            yield guard.pid
        finally:
            _signal(guard.pid, signal.SIGKILL)


def _signal(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


class _Child:
    """On `Popen`, since uvloop cannot start a process in a given group."""

    def __init__(self, target: Target, group: int, errors: TextIO) -> None:
        self._group = group
        self.process = Popen(
            target.command,
            stdin=PIPE,
            stdout=PIPE,
            stderr=errors,
            env=get_default_environment() | target.variables,
            cwd=target.folder,
            process_group=group,
        )
        waiter = ThreadPoolExecutor(1, f"mcp {target.name}")
        self.exit = asyncio.wrap_future(waiter.submit(self.process.wait))
        waiter.shutdown(wait=False)

    async def exits(self) -> bool:
        await asyncio.wait([self.exit], timeout=_GRACE_SECONDS)
        return self.exit.done()

    async def stop(self) -> None:
        with anyio.CancelScope(shield=True):
            for number in (signal.SIGTERM, signal.SIGKILL):
                if await self.exits():
                    return
                _signal(self._group, number)
            await self.exits()


@dataclass
class _Messages(ObjectStream[SessionMessage]):
    name: str
    child: _Child
    input: asyncio.WriteTransport
    output: asyncio.StreamReader
    link: Link

    async def send(self, item: SessionMessage) -> None:
        if self.input.is_closing():
            self.link.end("closed its input")
            raise anyio.BrokenResourceError
        self.input.write(f"{item.message.model_dump_json(by_alias=True, exclude_unset=True)}\n".encode())

    async def receive(self) -> SessionMessage:
        while True:
            try:
                line, whole = await self._line()
            except asyncio.IncompleteReadError:
                await self.child.exits()
                self.link.end(_ending(self.child.process.returncode))
                raise anyio.EndOfStream from None
            if whole:
                with suppress(ValueError):
                    text = line.decode(errors="replace")
                    return SessionMessage(types.jsonrpc_message_adapter.validate_json(text, by_name=False))
            if failure := _failure(line, whole=whole):
                return failure
            log.info("%s wrote a line to its standard output that is not an MCP message.", self.name)
            await asyncio.sleep(0)  # A flood must not hold up the event loop.

    async def _line(self) -> tuple[bytearray, bool]:
        """The next line, and whether it is whole. Of one that is too long, only the two ends are kept."""
        line, whole, output = bytearray(), True, self.output
        while not line.endswith(b"\n"):
            try:
                line += await output.readuntil()
            except asyncio.LimitOverrunError as more:
                line += await output.readexactly(more.consumed)
            if not whole or len(line) > MOST_BYTES:
                line, whole = line[:_EDGE] + line[-_EDGE:], False
        return line, whole

    async def send_eof(self) -> None:
        self.input.close()

    async def aclose(self) -> None:
        """The pipes close with the process."""


def _failure(line: bytearray, *, whole: bool) -> SessionMessage | None:
    """For the call that an unreadable line answers, if its ends show which."""
    head, tail = (b"".join(edge.split()) for edge in (line[:_EDGE], line[-_EDGE:]))
    start = _ANSWER_STARTS.match(head)
    found = start and (start if start[1] else _ANSWER_ENDS.search(tail))
    if not found:
        return None
    error = types.ErrorData(code=types.PARSE_ERROR, message="" if whole else TOO_LARGE)
    return SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=int(found[1]), error=error))


def _ending(status: int | None) -> str:
    if status is None:
        return "closed its output"
    return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
