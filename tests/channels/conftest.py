import time
from functools import partial

import pytest

from tests.channels.test_contract import Bot
from tests.fakes.discord import FakeDiscord
from tests.fakes.slack import FakeSlack
from tests.fakes.terminal import FakeTerminal

FAKES = {
    "slack": partial(FakeSlack, ping_seconds=0.5),
    "discord": partial(FakeDiscord, heartbeat=0.5),
    "terminal": FakeTerminal,
}


class Clock:
    ahead = 0

    def __call__(self):
        return time.time() + self.ahead


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def bot(request, clock):
    """Connected to the platform that the test is parametrised with, under its real rate limits."""
    async with FAKES[request.param]() as fake:
        options = {} if request.param == "terminal" else {"now": clock}
        async with Bot(fake, **options).connected() as bot:
            yield bot
        assert fake.violations == []
