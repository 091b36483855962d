import pytest

from bot.config.settings import ModelSettings
from bot.providers.build import build_model
from tests.fakes.model import APIS, FakeModel


@pytest.fixture(params=APIS)
def api(request):
    return request.param


@pytest.fixture
async def fake(api):
    async with FakeModel(api) as server:
        yield server
    assert server.violations == []


@pytest.fixture
def waits():
    """The seconds that the model would have slept between tries."""
    return []


@pytest.fixture
async def connect(fake, waits):
    """Builds a model on the fake, with these changes to its settings."""
    models = []

    async def sleep(seconds):
        waits.append(seconds)

    def connect(env=None, **changes):
        settings = {"api": fake.api, "name": fake.name, "base_url": f"{fake.url}/v1"} | changes
        models.append(build_model(ModelSettings(**settings), fake.env if env is None else env, sleep))
        return models[-1]

    yield connect
    for model in models:
        await model.close()


@pytest.fixture
def model(connect):
    return connect()
