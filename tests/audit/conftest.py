import asyncio
import io
import os

import pytest

from bot.cli.main import main
from bot.store.database import beside_engine, open_database
from tests.audit.folder import Folder


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    async def create():
        async with open_database(data):
            pass

    data = tmp_path_factory.mktemp("empty")
    asyncio.run(create())
    return (data / "threadhand.db").read_bytes()


@pytest.fixture
def folder(tmp_path, empty_database):
    (data := tmp_path / "data").mkdir()
    (data / "threadhand.db").write_bytes(empty_database)
    (tmp_path / "threadhand.toml").write_text('[model]\napi = "openai-chat"\nname = "m"\n')
    with beside_engine(data) as session:
        yield Folder(data, session)


@pytest.fixture
def threadhand(tmp_path, capsys, monkeypatch):
    """Runs the command in this process, checks its exit code, and returns what it wrote."""

    def run(*arguments, code=0, stdin=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(stdin))
        ended = main([*map(str, arguments), "--config", str(tmp_path / "threadhand.toml")])
        output = "".join(capsys.readouterr())
        assert ended == code, output
        return output

    os.umask(mask := os.umask(0))
    yield run
    os.umask(mask)
