"""Runs the `threadhand` command as a person would: in its own process, on pipes or on a terminal."""

import asyncio
import json
import os
import re
import signal
import sys
import termios
from contextlib import asynccontextmanager, suppress

from tests.fakes import tracker
from tests.fakes.base import Watched
from tests.stories.talk import eventually

ESCAPE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
TRACKER = f"""
[mcp.tracker]
command = {json.dumps([sys.executable, tracker.__file__])}
"""


class Running(Watched):
    def __init__(self, process, keyboard):
        super().__init__()
        self.process = process
        self._keyboard = keyboard
        self._raw = b""
        self._read_to = 0
        self.ended = False

    @property
    def output(self):
        """Standard output and error together, without colour, and with line wrapping undone."""
        return " ".join(ESCAPE.sub("", self._raw.decode(errors="replace")).split())

    def describe(self):
        return ESCAPE.sub("", self._raw.decode(errors="replace"))[-6000:]

    def type(self, keys):
        os.write(self._keyboard, keys.encode())

    async def press(self, keys):
        """Type at a prompt. While output is printed, the terminal would swallow Ctrl-C and Ctrl-D."""
        await eventually(lambda: not termios.tcgetattr(self._keyboard)[3] & termios.ICANON)
        self.type(keys)

    async def shows(self, text):
        """Wait for the text to appear after whatever was last waited for."""
        await self.until(lambda: self.ended or text in self.output[self._read_to :], timeout=45)
        assert text in self.output[self._read_to :], self.describe()
        self._read_to = self.output.index(text, self._read_to) + len(text)

    async def exit_code(self):
        await self.until(lambda: self.ended, timeout=45)
        return await self.process.wait()

    def read_from(self, descriptor):
        data = b""
        with suppress(OSError):  # How a terminal reports its end.
            data = os.read(descriptor, 65536)
        if b"\x1b[6n" in data:  # Where is the cursor?
            self.type("\x1b[1;1R")
        self._raw += data
        if not data:
            asyncio.get_running_loop().remove_reader(descriptor)
            self.ended = True
        self.changed()


@asynccontextmanager
async def started(folder, *arguments, env=None, tty=False, stdin=None, program=(sys.executable, "-m", "bot")):
    """With `stdin`, that text is the whole input. No key or token of the real environment gets through."""
    if tty:
        screen, output = os.openpty()
        source, keyboard = os.dup(output), os.dup(screen)
    else:
        (screen, output), (source, keyboard) = os.pipe(), os.pipe()
    basics = {"PATH": os.environ["PATH"], "HOME": str(folder), "USER": "operator", "TERM": "xterm"}
    process = await asyncio.create_subprocess_exec(
        *program,
        *arguments,
        cwd=folder,
        env={**basics, "COLUMNS": "200", **(env or {})},
        stdin=source,
        stdout=output,
        stderr=output,
        # A test run that was started in the background ignores SIGINT, and would pass that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(source)
    os.close(output)
    running, loop = Running(process, keyboard), asyncio.get_running_loop()
    loop.add_reader(screen, running.read_from, screen)
    if stdin is not None:
        running.type(stdin)
        os.close(keyboard)
    try:
        yield running
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
        loop.remove_reader(screen)
        os.close(screen)
        if stdin is None:
            os.close(keyboard)


async def finished(folder, *arguments, stdin="", code=0, **options):
    """Run to the end, check the exit code, and return the output."""
    async with started(folder, *arguments, stdin=stdin, **options) as running:
        assert await running.exit_code() == code, running.describe()
        assert "Traceback" not in running.output, running.describe()
        return running.output
