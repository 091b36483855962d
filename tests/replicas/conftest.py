from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest

from tests.replicas.wire import wired
from tests.stories.conftest import new_team, platform, tracker, world  # noqa: F401
from tests.stories.runners import InProcess
from tests.stories.talk import eventually


class Replica(InProcess):
    def __init__(self, world, wire):  # noqa: F811
        env = world.env | {"DATABASE_URL": wire.url}
        super().__init__(SimpleNamespace(file=world.file, env=env, clock=world.clock, teams=world.teams))
        self.wire, self.socket, self._slack = wire, None, world.teams.get("slack")

    async def start(self):
        await super().start()
        self.socket = self._slack and self._slack.fake.sockets.current

    def gets_the_events(self):
        self._slack.fake.sockets.use(self.socket)

    async def said(self, text):
        await eventually(lambda: text in self.log)


@pytest.fixture
async def replica(world, postgres_url):  # noqa: F811
    """Starts one more. The first holds Discord's gateway, and Slack sends to the last."""
    world.configure(database_url="${DATABASE_URL}", replicas={"lease_seconds": 1.5})

    async def start(**changes):
        world.configure(**changes)
        started = Replica(world, await stack.enter_async_context(wired(postgres_url)))
        stack.push_async_callback(started.close)
        stack.callback(started.wire.mend)
        await started.start()
        return started

    async with AsyncExitStack() as stack:
        yield start
