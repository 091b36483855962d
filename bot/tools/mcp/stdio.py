"""A server as a child process.

The SDK's own transport holds a line of any length in memory, and leaves processes behind if the bot is killed.
"""

import asyncio
import logging
import os
import re
import signal
from asyncio.subprocess import DEVNULL, PIPE, SubprocessStreamProtocol
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.abc import ObjectStream
from mcp import types
from mcp.client.stdio import get_default_environment
from mcp.shared.exceptions import ConnectionClosedError
from mcp.shared.message import ErrorMetadata, SessionMessage

from bot.config.environment import Target
from bot.tools.mcp.link import MOST_BYTES, Link, TooLarge
from bot.tools.mcp.stderr import Stderr

log = logging.getLogger(__name__)

_GRACE_SECONDS = 1
# Leads the server's process group, and ends it once its input closes: that is, however the bot dies.
_GUARD = f"trap '' HUP TERM TTIN TTOU; read _; kill -TERM 0; sleep {_GRACE_SECONDS}; kill -KILL 0"
_EDGE = 200
_ID, _VERSION = rb'"id":(\d+)', rb'"jsonrpc":"2\.0"'
_ANSWER_STARTS = re.compile(rb'\{(?:%b,|%b,)*"(?:result|error)":' % (_ID, _VERSION))
_ANSWER_ENDS = re.compile(rb",%b(?:,%b)?\}$" % (_ID, _VERSION))


@asynccontextmanager
async def transport(target: Target, link: Link, stderr: Stderr) -> AsyncIterator[Any]:
    async with stderr.pipe() as errors, _process_group() as group:
        process, child = await asyncio.get_running_loop().subprocess_exec(
            lambda: _Child(group),
            *target.command,
            stderr=errors,
            env=get_default_environment() | target.variables,
            cwd=target.folder,
            process_group=group,
        )
        try:
            messages = _Messages(target.name, process, child, link)
            yield messages, messages
        finally:
            with anyio.CancelScope(shield=True):
                await child.stop()
            process.close()


@asynccontextmanager
async def _process_group() -> AsyncIterator[int]:
    guard = await asyncio.create_subprocess_exec(
        "/bin/sh", "-c", _GUARD, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env={}, process_group=0
    )
    try:
        yield guard.pid
    finally:
        _signal(guard.pid, signal.SIGKILL)
        with anyio.CancelScope(shield=True):
            await guard.wait()


def _signal(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


class _Child(SubprocessStreamProtocol):
    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader

    def __init__(self, group: int) -> None:
        super().__init__(2**16, asyncio.get_running_loop())
        self._group = group
        self._exited = asyncio.Event()

    def process_exited(self) -> None:
        super().process_exited()
        self._exited.set()
        # What it left behind would keep its output open, and so hide its death.
        _signal(self._group, signal.SIGTERM)

    async def exits(self) -> bool:
        with anyio.move_on_after(_GRACE_SECONDS):
            await self._exited.wait()
        return self._exited.is_set()

    async def stop(self) -> None:
        self.stdin.close()
        for number in (signal.SIGTERM, signal.SIGKILL):
            if await self.exits():
                return
            _signal(self._group, number)
        await self.exits()


class _Messages(ObjectStream[SessionMessage]):
    def __init__(self, name: str, process: asyncio.SubprocessTransport, child: _Child, link: Link) -> None:
        self._name, self._process, self._child, self._link = name, process, child, link

    async def send(self, item: SessionMessage) -> None:
        if self._child.stdin.is_closing():
            self._link.end("exited")
            raise anyio.BrokenResourceError
        self._child.stdin.write(f"{item.message.model_dump_json(by_alias=True, exclude_unset=True)}\n".encode())

    async def receive(self) -> SessionMessage:
        while True:
            try:
                line, whole = await self._line()
            except asyncio.IncompleteReadError:
                await self._child.exits()
                self._link.end(_ending(self._process.get_returncode()))
                raise anyio.EndOfStream from None
            if whole:
                with suppress(ValueError):
                    text = line.decode(errors="replace")
                    return SessionMessage(types.jsonrpc_message_adapter.validate_json(text, by_name=False))
            if failure := _failure(line, ValueError() if whole else TooLarge()):
                return failure
            log.info("%s wrote a line to its standard output that is not an MCP message.", self._name)
            await asyncio.sleep(0)  # A flood must not hold up the event loop.

    async def _line(self) -> tuple[bytearray, bool]:
        """The next line, and whether it is whole. Of one that is too long, only the two ends are kept."""
        line, whole, output = bytearray(), True, self._child.stdout
        while not line.endswith(b"\n"):
            try:
                line += await output.readuntil()
            except asyncio.LimitOverrunError as more:
                line += await output.readexactly(more.consumed)
            if not whole or len(line) > MOST_BYTES:
                line, whole = line[:_EDGE] + line[-_EDGE:], False
        return line, whole

    async def send_eof(self) -> None:
        self._child.stdin.close()

    async def aclose(self) -> None:
        """The pipes close with the process."""


def _failure(line: bytearray, cause: Exception) -> SessionMessage | None:
    """For the call that an unreadable line answers, if its ends show which."""
    head, tail = (b"".join(edge.split()) for edge in (line[:_EDGE], line[-_EDGE:]))
    start = _ANSWER_STARTS.match(head)
    found = start and (start if start[1] else _ANSWER_ENDS.search(tail))
    if not found:
        return None
    error = types.ErrorData(code=types.PARSE_ERROR, message="Unreadable answer")
    return SessionMessage(
        types.JSONRPCError(jsonrpc="2.0", id=int(found[1]), error=error),
        ErrorMetadata(error_type=ConnectionClosedError, cause=cause),
    )


def _ending(status: int | None) -> str:
    if status is None:
        return "closed its output"
    return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
