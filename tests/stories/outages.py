"""Runs many stories side by side on one process, so that each kill and restart serves them all."""

import asyncio
from contextlib import asynccontextmanager

from tests.fakes.base import Watched


class Outages(Watched):
    def __init__(self, world):
        super().__init__()
        self._world = world
        self._waiting = self._round = 0

    @asynccontextmanager
    async def __call__(self):
        """The process is killed with -9 before the block, and is connected again after it."""
        await self._meet()
        try:
            yield
        finally:
            await self._meet()

    async def _meet(self):
        self._waiting += 1
        round = self._round
        self.changed()
        await self.until(lambda: self._round > round, timeout=90)

    async def run(self, stories):
        """Return each story's finished task, by the same key."""
        tasks = {key: asyncio.create_task(story) for key, story in stories.items()}
        for task in tasks.values():
            task.add_done_callback(lambda _: self.changed())

        def running():
            return sum(not task.done() for task in tasks.values())

        while await self.until(lambda: self._waiting == running(), timeout=90) and running():
            await (self._world.bot.start() if self._round % 2 else self._world.bot.kill())
            self._waiting, self._round = 0, self._round + 1
            self.changed()
        return tasks
