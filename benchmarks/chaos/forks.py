"""Starts the bot and its MCP server as forks of parents that have imported their modules, and no more."""

import asyncio
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from benchmarks.process import bare_environment
from tests.fakes import warm_tracker

ROOT = Path(__file__).parents[2]
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["benchmarks.chaos.preload"])


def _run(folder, env):
    from bot.cli.main import main

    with (folder / "output.log").open("a") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    os.environ.clear()
    os.environ.update(env)
    sys.exit(main(["run", "--config", str(folder / "threadhand.toml")]))


class Fork:
    """One life of `threadhand run`."""

    def __init__(self, folder, env):
        self._process = FORKS.Process(target=_run, args=(folder, bare_environment(folder) | env), daemon=True)
        self._process.start()
        self.killed = False

    @property
    def crashed(self):
        return not self.killed and not self._process.is_alive()

    def kill(self):
        if self._process.is_alive():
            self._process.kill()
            self.killed = True

    def terminate(self):
        self._process.terminate()
        self.killed = True

    def freeze(self):
        os.kill(self._process.pid, signal.SIGSTOP)

    def thaw(self):
        os.kill(self._process.pid, signal.SIGCONT)

    async def gone(self):
        while self._process.is_alive():
            await asyncio.sleep(0.002)


@contextmanager
def warm_tracker_command(folder):
    address = str(folder / "tracker.socket")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        command = [sys.executable, "-m", warm_tracker.__name__, "serve", str(listener.fileno())]
        parent = subprocess.Popen(
            command, cwd=ROOT, env=bare_environment(folder), pass_fds=[listener.fileno()]
        )
    try:
        yield [sys.executable, "-I", "-S", warm_tracker.__file__, "launch", address]
    finally:
        parent.kill()
        parent.wait()
