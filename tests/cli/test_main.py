import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.cli.command import finished


async def test_help_imports_nothing_heavy(tmp_path):
    output = await finished(tmp_path, "--help", program=(sys.executable, "-X", "importtime", "-m", "bot"))
    assert "threadhand demo" in output
    assert not {"pydantic", "asyncio", "rich", "sqlalchemy", "importlib.metadata"} & set(output.split())


def test_commands_that_only_use_the_store_load_no_engine():
    modules = ["archive", "audit", "console", "conversations", "erase", "schedules", "tokens"]
    program = f"import sys, {', '.join(f'bot.cli.{name}' for name in modules)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"bot.conversations.services", "aiohttp", "rich"} & set(loaded)


async def test_version(tmp_path):
    assert await finished(tmp_path, "--version") == f"threadhand {version('threadhand')}"


@pytest.mark.parametrize("arguments", [(), ("tools",), ("backup",), ("launch",)], ids=str)
async def test_an_incomplete_command_gets_its_usage(tmp_path, arguments):
    assert "usage: threadhand" in await finished(tmp_path, *arguments, code=2)


async def test_a_config_mistake_names_the_file_and_the_key(tmp_path):
    (tmp_path / "other.toml").write_text('[model]\napi = "anthropic"\nnmae = "x"\n')
    output = await finished(tmp_path, "run", "--config", "other.toml", code=1)
    assert "other.toml" in output
    assert "nmae" in output
    assert [path.name for path in tmp_path.iterdir()] == ["other.toml"]


async def test_a_pipe_gets_utf_8_under_an_ascii_locale(tmp_path):
    program = "from bot.cli.main import main; main(['backup', 'x']); print('\\u017b\\ud800')"
    ascii_only = {"PYTHONIOENCODING": "ascii"}
    assert "Ż\\ud800" in await finished(tmp_path, env=ascii_only, program=(sys.executable, "-c", program))
