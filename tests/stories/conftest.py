import os
import re
import socket
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

import pytest
import pytest_asyncio

from tests.fakes import warm_tracker
from tests.stories.runners import ROOT, InProcess, Process
from tests.stories.world import PLATFORMS, opened

ABOUT_PLATFORMS = re.compile(r"test_(delivery|kills|native|process_\w+|speaking)\.py|::test_[adrst]\d_")
"""Stories of delivery and threads, and those named after a scenario."""


def pytest_collection_modifyitems(config, items):
    """Other stories run on one platform, picked by their name. TEST_PLATFORMS=all runs them on both."""
    twins = defaultdict(list)
    for item in items:
        given = item.callspec.params if hasattr(item, "callspec") else {}
        if "world" in item.fixturenames and "platform" in given and not ABOUT_PLATFORMS.search(item.nodeid):
            twins[item.nodeid.replace(given["platform"], "")].append(item)
    if os.environ.get("TEST_PLATFORMS") != "all":
        spare = {pair[crc32(name.encode()) % 2] for name, pair in twins.items() if len(pair) == 2}
        config.hook.pytest_deselected(items=list(spare))
        items[:] = [item for item in items if item not in spare]


@pytest.fixture(scope="package")
def tracker():
    """The command that starts a tracker."""
    # A socket's path must be shorter than those that pytest hands out can be.
    with TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := str(Path(folder, "socket")))
        listener.listen()
        command = [sys.executable, "-m", warm_tracker.__name__, "serve", str(listener.fileno())]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, cwd=ROOT, pass_fds=[listener.fileno()], stdin=pipe, stdout=pipe
        ) as warm:
            yield [sys.executable, "-IS", warm_tracker.__file__, "launch", address]
            warm.kill()


@pytest.fixture(params=PLATFORMS)
def platform(request):
    return request.param


@pytest.fixture
async def world(tmp_path, tracker, platform):
    """One platform, and a bot in this process that has not started yet."""
    async with opened(tmp_path, tracker, InProcess, [platform]) as world:
        yield world


@pytest.fixture
def new_team(world, platform):
    """For a story that starts the bot itself."""
    return world.teams[platform]


@pytest.fixture
async def team(world, new_team):
    await world.start()
    return new_team


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def process(request, tmp_path_factory, tracker):
    """One real process on both platforms for a whole module, with the module's `CONFIG`."""
    async with opened(tmp_path_factory.mktemp("process"), tracker, Process) as world:
        await world.start(**getattr(request.module, "CONFIG", {}))
        yield world


@pytest.fixture
def live(process, platform):
    """A team that talks to the module's process."""
    team = process.teams[platform]
    team.fake.whispers.clear()
    yield team
    team.fake.faults.clear()
    process.check()
