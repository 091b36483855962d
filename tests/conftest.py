"""No test may reach beyond this machine. The hook sees this process only, not the ones that it starts."""

import gc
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
gc.set_threshold(50_000)


def pytest_collection_finish():
    """Collections that walk every imported SDK would take much of the suite's time."""
    gc.freeze()


def pytest_unconfigure():
    gc.freeze()


@pytest.fixture(autouse=True)
def no_certificates(request, monkeypatch):
    """Loopback needs none, and each HTTP client would take 50 ms to load them. Installing needs them."""
    if request.path.name != "test_install.py":
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setenv("SSL_CERT_DIR", str(request.path.parent))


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
