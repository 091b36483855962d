"""The MCP server's own record of its calls, read through a pipe so that each has a time."""

import asyncio
import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass

from tests.fakes.base import Watched


@dataclass(frozen=True)
class Ran:
    tool: str
    argument: str
    at: float


class TrackerLog(Watched):
    def __init__(self, path):
        super().__init__()
        self.path = path
        self.calls = []
        self.on_call = lambda ran: None
        self._rest = b""

    def __enter__(self):
        os.mkfifo(self.path)
        self._pipe = os.open(self.path, os.O_RDWR | os.O_NONBLOCK)
        asyncio.get_running_loop().add_reader(self._pipe, self.read)
        return self

    def __exit__(self, *exc):
        asyncio.get_running_loop().remove_reader(self._pipe)
        os.close(self._pipe)

    def read(self):
        with suppress(BlockingIOError):
            *lines, self._rest = (self._rest + os.read(self._pipe, 1 << 16)).split(b"\n")
            for call in map(json.loads, lines):
                self.calls.append(ran := Ran(call["tool"], *call["arguments"].values(), time.time()))
                self.on_call(ran)
            self.changed()
