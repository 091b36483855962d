"""`threadhand chat` on a pseudo-terminal, and commands that run and end."""

import asyncio
import os
import pty
import re
import resource
import subprocess
import sys
import termios
import time
from contextlib import asynccontextmanager
from pathlib import Path

from benchmarks.inputs import wording
from benchmarks.process import Process, bare_environment
from tests.fakes.base import Watched

COMMAND = Path(sys.executable).with_name("threadhand")
ESCAPES = re.compile(r"\x1b\[[?\d;]*[a-zA-Z]")


class Terminal(Watched):
    def __init__(self, device, process):
        super().__init__()
        self._device, self.process, self._shown = device, process, b""

    def read(self):
        self._shown += os.read(self._device, 1 << 16)
        self.changed()

    def describe(self):
        return ESCAPES.sub("", self._shown.decode(errors="ignore"))

    async def shows(self, text):
        await self.until(lambda: wording(text) in wording(self.describe()), 60)

    def enter(self, line):
        """Paste it, and press Enter."""
        self._shown = b""
        os.write(self._device, f"\x1b[200~{line}\x1b[201~\r".encode())


@asynccontextmanager
async def chatting(office):
    (ours, theirs), loop = pty.openpty(), asyncio.get_running_loop()
    termios.tcsetwinsize(theirs, (40, 100))
    env = office.env | {"TERM": "xterm-256color", "PROMPT_TOOLKIT_NO_CPR": "1"}
    terminal = Terminal(ours, Process([COMMAND, "chat"], office.folder, env, stdin=theirs, stdout=theirs))
    loop.add_reader(ours, terminal.read)
    try:
        await terminal.shows("lists the commands")
        yield terminal
    finally:
        await terminal.process.stop()
        loop.remove_reader(ours)
        os.close(ours)
        os.close(theirs)


def run(office, *command):
    """Returns its CPU seconds, its wall seconds and its output."""

    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, began, env = spent(), time.perf_counter(), bare_environment(office.folder) | office.env
    output = subprocess.check_output(command, cwd=office.folder, env=env, text=True)
    return spent() - before, time.perf_counter() - began, output
