"""A server that works in the conversation's own files: one process for each workspace in use."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from mcp import types

from bot.config.environment import Target
from bot.domain.tools import Output, ToolFailed
from bot.tools.desk import Desk
from bot.tools.mcp.server import Server
from bot.tools.tool import Use
from bot.tools.workspace import FULL

MOST_PROCESSES = 8
IDLE_SECONDS = 300


@dataclass(slots=True)
class _Process:
    server: Server
    calls: int = 0
    expiry: asyncio.TimerHandle | None = None


class Rooted:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._processes: dict[Path, _Process] = {}
        """The one that was used longest ago comes first."""
        self._closing: set[asyncio.Task[None]] = set()

    async def call(self, definition: types.Tool, use: Use) -> Output:
        desk = await Desk.of(use.scope, writing=True)
        reads = definition.annotations and definition.annotations.read_only_hint
        if not reads and await asyncio.to_thread(desk.workspace.room) < 0:
            raise ToolFailed(FULL)
        root = desk.root
        process = self._processes.pop(root) if root in self._processes else self._start(root)
        self._processes[root] = process
        if process.expiry:
            process.expiry.cancel()
        process.calls += 1
        try:
            return await desk.lend(lambda: process.server.call(definition, use), writing=not reads)
        finally:
            process.calls -= 1
            if not process.calls and root in self._processes:
                process.expiry = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._retire, root)

    async def close(self) -> None:
        for root in list(self._processes):
            self._retire(root)
        await asyncio.gather(*self._closing)

    def _start(self, root: Path) -> _Process:
        if len(self._processes) >= MOST_PROCESSES:
            idle = next((root for root, process in self._processes.items() if not process.calls), None)
            if not idle:
                raise ToolFailed(f"Not run: the server {self._target.name} is busy. Try again shortly.")
            self._retire(idle)
        return _Process(Server(self._target.rooted_in(root)))

    def _retire(self, root: Path) -> None:
        process = self._processes.pop(root)
        if process.expiry:
            process.expiry.cancel()
        closing = asyncio.create_task(process.server.close(), name=f"mcp {self._target.name} closing")
        self._closing.add(closing)
        closing.add_done_callback(self._closing.discard)
