"""Two ways to run the bot: as the real process, or in this one on the world's clock."""

import asyncio
import io
import logging
import os
import sys
from pathlib import Path

from bot.app import App, platform_channels
from bot.config.load import load
from bot.store.database import open_database
from bot.store.files import DATABASE
from tests.stories.talk import eventually

ROOT = Path(__file__).parents[2]


class Process:
    def __init__(self, world):
        self.world, self.process = world, None
        self._log, self._taken = world.folder / "log.txt", 0
        self._log.touch()

    @property
    def log(self):
        return self._log.read_text()[self._taken :]

    def take_log(self):
        log = self.log
        self._taken += len(log)
        return log

    async def _spawn(self, *arguments, output):
        command = (sys.executable, "-m", "bot", *arguments, "--config", self.world.file)
        env = {"PATH": os.environ["PATH"], "HOME": str(self.world.folder), **self.world.env}
        return await asyncio.create_subprocess_exec(*command, cwd=ROOT, env=env, stdout=output, stderr=output)

    async def command(self, *arguments):
        """Run `threadhand` to its end beside the bot, and return its exit code and output."""
        process = await self._spawn(*arguments, output=asyncio.subprocess.PIPE)
        try:
            output = b"".join(await asyncio.wait_for(process.communicate(), 60)).decode()
        finally:
            await _end(process)
        assert "Traceback" not in output, output
        return process.returncode, output

    async def start(self):
        with self._log.open("a") as output:
            self.process = process = await self._spawn("run", output=output)
        platforms = self.world.platforms
        await eventually(lambda: process.returncode is not None or all(p.online for p in platforms), 60)
        assert process.returncode is None, self.log

    async def stop(self):
        self.process.terminate()
        await self.exited()

    async def exited(self):
        assert await asyncio.wait_for(self.process.wait(), 30) == 0, self.log

    async def kill(self):
        await _end(self.process)
        await self.world.offline()

    async def idle(self):
        """Nothing outside the process can tell. Its stories end on a later answer in the same thread."""

    async def close(self):
        if self.process and self.process.returncode is None:
            try:
                await self.stop()
            finally:
                await _end(self.process)


async def _end(process):
    if process.returncode is None:
        process.kill()
    await process.wait()


_migrated = {}


async def _empty_store(data):
    """Migrating takes a sixth of a story's time, so a worker does it once. The real process always does."""
    if _migrated:
        data.mkdir(mode=0o700)
        (data / DATABASE).touch(mode=0o600)
        (data / DATABASE).write_bytes(_migrated["file"])
    else:
        async with open_database(data):
            pass
        _migrated["file"] = (data / DATABASE).read_bytes()


class InProcess:
    def __init__(self, world):
        self.world, self._task = world, None
        self.model = None
        """In place of the configured one."""
        self._handler = logging.StreamHandler(io.StringIO())
        logging.getLogger("bot.conversations.reloading").setLevel(logging.INFO)
        logging.getLogger().addHandler(self._handler)

    @property
    def log(self):
        return self._handler.stream.getvalue()

    def take_log(self):
        return self._handler.setStream(io.StringIO()).getvalue()

    def build(self):
        world = self.world
        settings = load(world.file)
        channels = platform_channels(settings, world.env, world.clock)
        return App(settings, channels, world.env, model=self.model, now=world.clock, config=world.file)

    async def start(self):
        settings = load(self.world.file)
        if settings.database_url is None and not settings.data_dir.exists():
            await _empty_store(settings.data_dir)
        self.app = self.build()
        task = self._task = asyncio.create_task(self.app.run())
        await eventually(lambda: task.done() or self.app.online == set(self.world.teams))
        if task.done():
            await self.stop()
            raise AssertionError("The bot ended by itself")
        await self.app.ready()

    async def stop(self):
        task, self._task = self._task, None
        self.app.stop()
        await asyncio.wait_for(task, 30)

    async def idle(self):
        await asyncio.wait_for(self.app.idle(), 20)

    async def close(self):
        try:
            if self._task:
                await self.stop()
        finally:
            logging.getLogger().removeHandler(self._handler)
