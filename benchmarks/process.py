"""A program under measurement, seen from outside. Linux only."""

import asyncio
import ctypes
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "threadhand-benchmarks"
QUIET_SECONDS = 0.015


@contextmanager
def scratch():
    """A folder that is kept only after a failure. It is not under /tmp, where a sync may cost nothing."""
    CACHE.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="run-", dir=CACHE))
    try:
        yield folder
    except BaseException:
        print(f"The logs and data are in {folder}")
        raise
    shutil.rmtree(folder)


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return f"127.0.0.1:{taken.getsockname()[1]}"


def bare_environment(home):
    """No key, token or proxy of the real environment gets through."""
    return {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}


def cpu_seconds(pid):
    """User and system time of every thread, to the nanosecond. Children are not counted."""
    clock = ctypes.c_int()
    if error := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(error, os.strerror(error))
    return time.clock_gettime(clock.value)


class Process:
    def __init__(self, command, folder, env, **streams):
        self.log = folder / "output.log"
        with self.log.open("a") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output} | streams
            self._child = subprocess.Popen(command, cwd=folder, env=bare_environment(folder) | env, **streams)
        self.pid = self._child.pid

    def cpu(self):
        return cpu_seconds(self.pid)

    def cpu_with_helpers(self):
        """With its children that have ended, such as a sandbox or a parser. Those count in steps of 10 ms."""
        ticks = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[13:15]
        return self.cpu() + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    def children_cpu(self):
        lists = Path(f"/proc/{self.pid}/task").glob("*/children")
        return sum(cpu_seconds(int(pid)) for file in lists for pid in file.read_text().split())

    def megabytes(self):
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) * 1024 / 1e6

    def count(self, what):
        """Of its file handles ("fd") or threads ("task")."""
        return len(list(Path(f"/proc/{self.pid}/{what}").iterdir()))

    def signal(self, number):
        self._child.send_signal(number)

    async def until(self, condition, timeout=120):
        async with asyncio.timeout(timeout):
            while not condition():
                if self._child.poll() is not None:
                    raise RuntimeError(f"The process ended early:\n{self.log.read_text()[-3000:]}")
                await asyncio.sleep(0.005)

    async def settle(self, share=0.01):
        """Wait out the work that follows a reply, so that it is charged to its own turn."""
        before = -1
        while (now := self.cpu()) - before > QUIET_SECONDS * share:
            before = now
            await asyncio.sleep(QUIET_SECONDS)

    async def stop(self):
        self._child.terminate()
        try:
            await asyncio.to_thread(self._child.wait, 30)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()
