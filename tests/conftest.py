"""No test may reach beyond this machine. The hook sees this process only, not the ones that it starts."""

import ipaddress
import sys

import pytest

from tests import postgres as pg
from tests.needs import need

attempts = []


def _is_local(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return host in (None, "", "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _guard(event, arguments):
    match event, arguments:
        case ("socket.connect" | "socket.sendto", (_, (host, *_))) | ("socket.getaddrinfo", (host, *_)):
            if not _is_local(host):
                attempts.append(host)
                raise PermissionError(f"Tests stay on loopback, and {host} is not there")


sys.addaudithook(_guard)


@pytest.fixture(autouse=True)
def outside_attempts():
    """Fails the test even when the code under test swallowed the refusal."""
    yield attempts
    tried, attempts[:] = list(attempts), []
    assert not tried, f"tried to reach {tried}"


def pytest_runtest_setup(item):
    if pg.CHOSEN and item.name.startswith(pg.ABOUT_SQLITE):
        pytest.skip("is about SQLite's file")


@pytest.fixture(scope="session")
def postgres():
    """A server for all the tests of this worker."""
    need(pg.programs(), "PostgreSQL's server programs")
    return pg.shared()


@pytest.fixture
def postgres_url(postgres):
    """A database of this test's own, with the tables in it."""
    with postgres.database() as url:
        yield url


@pytest.fixture
def database_url(request):
    """For `open_database`: None, which is SQLite, unless TEST_DATABASE=postgresql."""
    return request.getfixturevalue("postgres_url") if pg.CHOSEN else None


@pytest.fixture(params=["sqlite", "postgresql"])
def each_database_url(request):
    """The test runs once on each."""
    return request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
