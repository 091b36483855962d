"""Passes a server's stderr to our log, line by line."""

import asyncio
import logging
import os
import threading
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TextIO

log = logging.getLogger(__name__)

_LONGEST_LINE = 16_384


class Stderr:
    def __init__(self, server: str) -> None:
        self._server = server
        self.last_lines: deque[str] = deque(maxlen=5)

    @asynccontextmanager
    async def pipe(self) -> AsyncIterator[TextIO]:
        """The file to give the process. On exit, waits for its last words."""
        ours, theirs = os.pipe()
        name = f"mcp {self._server} stderr"
        reader = threading.Thread(target=self._read, args=(ours,), name=name, daemon=True)
        reader.start()
        try:
            with os.fdopen(theirs, "w") as file:
                yield file
        finally:
            # Bounded, because a process that the server left behind may hold the pipe open.
            await asyncio.to_thread(reader.join, 1)

    def _read(self, descriptor: int) -> None:
        with os.fdopen(descriptor, encoding="utf-8", errors="replace") as pipe:
            while line := _next_line(pipe):
                if line := line.rstrip():
                    self.last_lines.append(line)
                    log.info("%s: %s", self._server, line)


def _next_line(pipe: TextIO) -> str:
    """An overlong line is dropped whole: a cut could halve a secret, which would then escape masking."""
    line = piece = pipe.readline(_LONGEST_LINE)
    while len(piece) == _LONGEST_LINE and not piece.endswith("\n"):
        line, piece = "(a line too long to log)", pipe.readline(_LONGEST_LINE)
    return line
