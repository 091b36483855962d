import asyncio
import json
import logging
import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from bot.config.settings import Settings
from bot.domain.errors import SetupError
from bot.domain.tools import Effect, ToolFailed
from bot.tools.mcp.servers import open_servers
from tests.fakes import odd_server, tracker
from tests.fakes.base import Watched

TRACKER = {"command": [sys.executable, tracker.__file__], "env": {"TRACKER_LOG": "calls"}}
ODD = {"command": [sys.executable, "-S", odd_server.__file__]}
MODEL = {"api": "anthropic", "name": "some-model"}


@pytest.fixture
def start(tmp_path):
    @asynccontextmanager
    async def start(env=None, **servers):
        async with open_servers(Settings(model=MODEL, folder=tmp_path, mcp=servers), env or {}) as tools:
            yield {tool.name: tool for tool in tools}

    return start


class Log(logging.Handler, Watched):
    def __init__(self):
        logging.Handler.__init__(self)
        Watched.__init__(self)
        self.loop = asyncio.get_running_loop()
        self.text = ""

    def emit(self, record):
        self.text += record.getMessage() + "\n"
        self.loop.call_soon_threadsafe(self.changed)

    def describe(self):
        return self.text

    async def says(self, text):
        await self.until(lambda: text in self.text)


@pytest.fixture
async def log(caplog):
    caplog.set_level(logging.INFO, "bot.tools.mcp")
    handler = Log()
    logging.getLogger("bot.tools.mcp").addHandler(handler)
    yield handler
    logging.getLogger("bot.tools.mcp").removeHandler(handler)


def calls(folder):
    return [json.loads(line)["tool"] for line in (folder / "calls").read_text().splitlines()]


def pids(folder):
    return [int(pid) for pid in (folder / "pids").read_text().split()]


def assert_gone(pid):
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


async def test_a_server_on_the_official_sdk_lists_its_tools_and_answers(start):
    async with start(tracker=TRACKER) as tools:
        search = tools["tracker.search"]
        assert (search.description, search.schema["required"]) == ("Search the tickets.", ["query"])
        effects = [tools[f"tracker.{name}"].claimed_effect for name in ("search", "create", "drop")]
        assert effects == [Effect.READ, None, Effect.DESTRUCTIVE]
        answers = await asyncio.gather(*(search.run({"query": f"größe {n}"}) for n in range(50)))
        assert answers == [f"found: größe {n}" for n in range(50)]
        assert len(await tools["tracker.big"].run({"size": 2_000_000})) == 2_000_000
        with pytest.raises(ToolFailed, match="the tracker is locked"):
            await tools["tracker.fail"].run({})


async def test_a_death_leaves_calls_in_flight_unknown_and_the_next_process_never_sees_them(start, tmp_path):
    async with start(tracker=TRACKER) as tools:
        write = asyncio.create_task(tools["tracker.slow_write"].run({"gate": "never"}))
        await asyncio.create_task(tools["tracker.search"].run({"query": "sent after the write"}))
        with pytest.raises(ConnectionClosedError):
            await tools["tracker.die"].run({})
        with pytest.raises(ConnectionClosedError):
            await write
        assert await tools["tracker.create"].run({"title": "again"}) == "created: again"
    assert sorted(calls(tmp_path)) == ["create", "die", "search", "slow_write"]


async def test_cancelling_a_call_tells_the_server(start):
    async with start(odd=ODD) as tools:
        call = asyncio.create_task(tools["odd.answer"].run({"ignore": True}))
        await asyncio.create_task(tools["odd.answer"].run({}))
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
        assert "notifications/cancelled" in json.loads(await tools["odd.answer"].run({}))["notified"]


async def test_a_timeout_is_not_a_failure_and_the_server_stays_usable(start):
    async with start(odd={**ODD, "timeout_seconds": 0.5}) as tools:
        with pytest.raises(TimeoutError):
            await tools["odd.answer"].run({"ignore": True})
        assert "notifications/cancelled" in json.loads(await tools["odd.answer"].run({}))["notified"]


async def test_every_page_of_tools_is_listed_with_what_it_claims(start):
    async with start(odd=ODD) as tools:
        assert {name: tool.claimed_effect for name, tool in tools.items()} == {
            "odd.answer": None,
            "odd.titled": None,
            "odd.reads": Effect.READ,
            "odd.browses": Effect.EGRESS,
            "odd.adds": Effect.WRITE,
            "odd.writes": Effect.DESTRUCTIVE,
        }


async def test_results_of_every_kind_become_text(start):
    text = {"type": "text", "text": "two"}
    image = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
    others = [
        {"type": "resource", "resource": {"uri": "file:///a.txt", "text": "inside"}},
        {"type": "resource", "resource": {"uri": "file:///a.zip", "blob": "AAAA"}},
        {"type": "resource_link", "name": "log", "uri": "file:///log"},
    ]
    async with start(odd=ODD) as tools:

        async def shown(*content, **more):
            return await tools["odd.answer"].run({"response": {"result": {"content": list(content), **more}}})

        assert await shown() == ""
        assert await shown(text, text, structuredContent={"n": 2}) == "two\ntwo"
        assert (
            await shown(image, structuredContent={"n": "é"}) == '{"n": "é"}\n[image (image/png), not shown]'
        )
        assert await shown(*others) == "inside\n[file file:///a.zip, not shown]\n[link to log: file:///log]"


@pytest.mark.parametrize("code", [-32602, -32000, -32001])
async def test_an_error_answer_is_a_failure_even_with_the_codes_of_a_death_or_timeout(start, code):
    async with start(odd=ODD) as tools:
        with pytest.raises(ToolFailed, match="no such ticket"):
            await tools["odd.answer"].run(
                {"response": {"error": {"code": code, "message": "no such ticket"}}}
            )


async def test_an_unreadable_answer_leaves_the_outcome_unknown(start):
    async with start(odd=ODD) as tools:
        with pytest.raises(MCPError, match="undecodable"):
            await tools["odd.answer"].run({"garble": True})


async def test_arguments_arrive_unchanged_or_not_at_all(start, tmp_path):
    arguments = {"empty": None, "nested": [{"empty": None}], "text": "a\nb\u2028😀"}
    async with start(odd=ODD) as tools:
        with pytest.raises(ToolFailed, match="not valid Unicode"):
            await tools["odd.answer"].run({"text": "\ud83d"})
        assert json.loads(await tools["odd.answer"].run(arguments))["arguments"] == arguments
    assert len(pids(tmp_path)) == 1


async def test_a_server_runs_beside_the_config_with_only_its_own_variables(start, tmp_path, monkeypatch):
    monkeypatch.setenv("SLACK_BOT_TOKEN", "xoxb-not-for-children")
    server = {**ODD, "env": {"HEADER": "Bearer ${TOKEN}", "PRICE": "$5"}}
    async with start({**os.environ, "TOKEN": "abc"}, odd=server) as tools:
        seen = json.loads(await tools["odd.answer"].run({}))
    assert Path(seen["cwd"]) == tmp_path
    assert (seen["env"]["HEADER"], seen["env"]["PRICE"]) == ("Bearer abc", "$5")
    assert not {"SLACK_BOT_TOKEN", "TOKEN"} & seen["env"].keys()
    assert_gone(*pids(tmp_path))


async def test_an_unset_variable_stops_the_start(start, tmp_path):
    with pytest.raises(SetupError, match=r"mcp\.odd\.env\.KEY needs the environment variable ABSENT"):
        async with start(odd={**ODD, "env": {"KEY": "${ABSENT}"}}):
            pass
    assert not (tmp_path / "pids").exists()


async def test_stderr_goes_to_the_log_in_whole_lines(start, log):
    async with start(odd=ODD) as tools:
        await tools["odd.answer"].run({"stderr": f"first\n{'x' * 200_000}\nlast"})
        await log.says("last")
    assert log.text == "odd: first\nodd: (a line too long to log)\nodd: last\n"


async def test_broken_servers_are_explained_and_hide_no_other(start, log, tmp_path):
    hang = "import os, sys; print(os.getpid(), file=open('pids', 'a'), flush=True); sys.stdin.read()"
    async with start(
        absent={"command": ["./server --stdio"]},
        crashing={"command": [sys.executable, "-S", "-c", "import not_installed"]},
        mute={"command": [sys.executable, "-S", "-c", hang], "start_seconds": 1},
        odd=ODD,
    ) as tools:
        assert {name.partition(".")[0] for name in tools} == {"odd"}
    assert "absent, which could not be launched (No such file or directory)" in log.text
    assert "crashing, which exited before it listed its tools. Run mcp.crashing.command by hand" in log.text
    assert "| ModuleNotFoundError: No module named 'not_installed'" in log.text
    assert "mute, which did not list its tools within 1 s" in log.text
    for pid in pids(tmp_path):
        assert_gone(pid)


async def test_a_broken_required_server_stops_the_start_without_showing_its_secret(start, tmp_path):
    (tmp_path / "refuse").touch()
    server = {**ODD, "required": True, "env": {"ODD_TOKEN": "${TOKEN}"}}
    with pytest.raises(SetupError, match=r"required MCP server odd exited.*cannot sign in with \[secret\]"):
        async with start({"TOKEN": "a-real-secret"}, odd=server):
            pass


async def test_a_server_killed_while_idle_comes_back_before_the_next_call(start, log, tmp_path):
    async with start(odd=ODD) as tools:
        os.kill(*pids(tmp_path), signal.SIGKILL)
        await log.says("odd exited. Restarting it")
        assert json.loads(await tools["odd.answer"].run({"n": 1}))["arguments"] == {"n": 1}


async def test_while_restarts_fail_calls_are_not_run_and_the_pauses_grow(start, log, tmp_path):
    async with start(odd=ODD) as tools:
        (tmp_path / "refuse").touch()
        with pytest.raises(ConnectionClosedError):
            await tools["odd.answer"].run({"exit": 1})
        with pytest.raises(ToolFailed, match="odd is down"):
            await tools["odd.answer"].run({})
        await log.says("Restarting it in 0.4 s")
        (tmp_path / "refuse").unlink()
        await log.says("odd is back")
        assert json.loads(await tools["odd.answer"].run({"n": 1}))["arguments"] == {"n": 1}


async def test_a_tool_that_changed_across_a_restart_is_not_run(start, tmp_path):
    async with start(odd=ODD) as tools:
        (tmp_path / "changed").touch()
        with pytest.raises(ConnectionClosedError):
            await tools["odd.answer"].run({"exit": 1})
        with pytest.raises(ToolFailed, match="has changed this tool"):
            await tools["odd.answer"].run({})


async def test_a_stuck_server_is_ended_on_the_way_out(start, tmp_path):
    async with start(odd={**ODD, "timeout_seconds": 0.2}) as tools:
        with pytest.raises(TimeoutError):
            await tools["odd.answer"].run({"freeze": 60})
    assert_gone(*pids(tmp_path))
    with pytest.raises(ToolFailed, match="odd is down"):
        await tools["odd.answer"].run({})


def test_the_sdk_is_not_imported_without_a_server():
    script = f"""
import asyncio, sys
from bot.config.settings import Settings
from bot.tools.mcp.servers import open_servers
async def main():
    async with open_servers(Settings(model={MODEL}), {{}}) as tools:
        print(tools, "mcp" in sys.modules)
asyncio.run(main())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[] False\n"
