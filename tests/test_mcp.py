import asyncio
import json
import logging
import os
import signal
import subprocess
import sys
import tracemalloc
from base64 import b64encode
from functools import partial
from pathlib import Path

import pytest
from opentelemetry import trace

from bot.domain.errors import SetupError
from bot.domain.tools import Effect, ToolCutOff, ToolFailed
from tests.fakes import tracker
from tests.fakes.base import Watched
from tests.mcp_kit import MODEL, ODD, Person, opened, picture

TRACKER = {"command": [sys.executable, tracker.__file__], "env": {"TRACKER_LOG": "calls"}}


@pytest.fixture
def start(tmp_path):
    return partial(opened, tmp_path)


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
        failure = await tools["tracker.fail"].output({})
        assert failure.failed and "the tracker is locked" in failure.text
        assert "tracker.list_resources" not in tools


async def test_a_death_leaves_calls_in_flight_unknown_and_the_next_process_never_sees_them(start, tmp_path):
    async with start(tracker=TRACKER) as tools:
        write = asyncio.create_task(tools["tracker.slow_write"].run({"gate": "never"}))
        await asyncio.create_task(tools["tracker.search"].run({"query": "sent after the write"}))
        with pytest.raises(ToolCutOff, match="exited with status 1"):
            await tools["tracker.die"].run({})
        with pytest.raises(ToolCutOff, match="exited with status 1"):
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
        with pytest.raises(ToolCutOff, match="did not answer within"):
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


async def test_results_of_every_kind_reach_the_model(start, tmp_path):
    text = {"type": "text", "text": "two"}
    others = [
        {"type": "resource", "resource": {"uri": "file:///a.txt", "text": "inside"}},
        {"type": "resource", "resource": {"uri": "file:///b.txt", "blob": b64encode(b"packed").decode()}},
        {"type": "resource_link", "name": "log", "uri": "https://example.com/log"},
        {"type": "image", "data": b64encode(picture()).decode(), "mimeType": "image/png"},
        {"type": "audio", "data": "A", "mimeType": "audio/mpeg"},
    ]
    async with start(odd=ODD) as tools:

        async def shown(*content, **more):
            return await tools["odd.answer"].output({"response": {"result": {"content": content, **more}}})

        assert (await shown()).text == ""
        assert (await shown(text, structuredContent={"result": "two"})).text == "two"
        assert (await shown(text, structuredContent={"n": "é"})).text == '{"n": "é"}\ntwo'
        assert (await shown({**text, "text": '{"n":2}'}, structuredContent={"n": 2})).text == '{"n":2}'
        assert '"n"' in (await shown({**text, "text": "[ok] 1 row"}, structuredContent={"n": 2})).text
        mixed = await shown(*others)
    for part in ("inside", "packed", "[link to log: https://example.com/log]", "not valid base64"):
        assert part in mixed.text
    assert [artifact.name[:7] for artifact in mixed.artifacts] == ["b.txt", "log", "answer-"]
    assert (tmp_path / mixed.artifacts[2].path).read_bytes() == picture()
    assert [(tmp_path / image.path).is_file() for image in mixed.images] == [True]


@pytest.mark.parametrize("code", [-32602, -32000, -32001])
async def test_an_error_answer_is_a_failure_even_with_the_codes_of_a_death_or_timeout(start, code):
    async with start(odd=ODD) as tools:
        with pytest.raises(ToolFailed, match="no such ticket"):
            await tools["odd.answer"].run(
                {"response": {"error": {"code": code, "message": "no such ticket"}}}
            )


async def test_an_unreadable_answer_leaves_the_outcome_unknown(start):
    async with start(odd=ODD) as tools:
        with pytest.raises(ToolCutOff, match="unreadable answer"):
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
    assert (
        "crashing, which exited with status 1 before it listed its tools. Run mcp.crashing.command by hand"
        in log.text
    )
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
        await log.says("odd was killed by signal 9. Trying again")
        assert json.loads(await tools["odd.answer"].run({"n": 1}))["arguments"] == {"n": 1}


async def test_while_restarts_fail_calls_are_not_run_and_the_pauses_grow(start, log, tmp_path):
    async with start(odd=ODD) as tools:
        (tmp_path / "refuse").touch()
        with pytest.raises(ToolCutOff, match="exited with status 1"):
            await tools["odd.answer"].run({"exit": 1})
        with pytest.raises(ToolFailed, match="odd is down"):
            await tools["odd.answer"].run({})
        await log.says("Trying again in 0.4 s")
        (tmp_path / "refuse").unlink()
        await log.says("odd is back")
        assert json.loads(await tools["odd.answer"].run({"n": 1}))["arguments"] == {"n": 1}


async def test_a_tool_that_changed_across_a_restart_is_not_run(start, tmp_path):
    async with start(odd=ODD) as tools:
        tools = dict(tools)
        (tmp_path / "changed").touch()
        with pytest.raises(ToolCutOff, match="exited with status 1"):
            await tools["odd.answer"].run({"exit": 1})
        with pytest.raises(ToolFailed, match="has changed this tool"):
            await tools["odd.answer"].run({})


async def test_a_stuck_server_is_ended_on_the_way_out(start, tmp_path):
    async with start(odd={**ODD, "timeout_seconds": 0.2}) as tools:
        with pytest.raises(ToolCutOff, match="did not answer within"):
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
        print(tools(), "mcp" in sys.modules)
asyncio.run(main())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[] False\n"


async def test_a_server_that_fails_at_first_brings_its_tools_once_it_is_up(start, log, tmp_path):
    (tmp_path / "refuse").touch()
    async with start(odd=ODD) as tools:
        assert not tools and "exited with status 1" in tools.health["mcp.odd"]()
        assert "cannot sign in" not in tools.health["mcp.odd"]()
        (tmp_path / "refuse").unlink()
        await log.says("odd is back")
        assert "odd.answer" in tools and tools.health["mcp.odd"]() is None


async def test_a_changed_list_is_a_new_list_and_the_old_definition_is_not_sent(start, log):
    async with start(odd=ODD) as tools:
        before, old = tools.source(), tools["odd.answer"]
        assert tools.source() is before
        await old.run({"change": True})
        await log.says("odd has changed its tools")
        assert tools["odd.answer"].schema["required"] == ["new"] and before[0].schema["required"] == []
        with pytest.raises(ToolFailed, match="has changed this tool"):
            await old.run({})
        assert await tools["odd.answer"].run({"new": 1})


async def test_a_server_that_no_persona_uses_is_not_started(start, tmp_path):
    unused = {"persona": "plain", "personas": {"plain": {"servers": []}}}
    async with start(more=unused, odd={**ODD, "env": {"KEY": "${ABSENT}"}}) as tools:
        assert not tools and not (tmp_path / "pids").exists()


async def test_an_older_server_that_exits_at_an_unknown_first_request_is_served(start):
    async with start(odd={"command": [*ODD["command"], "--strict"], "required": True}) as tools:
        assert await tools["odd.answer"].run({})


async def test_the_current_trace_reaches_the_server(start):
    span = trace.NonRecordingSpan(trace.SpanContext(0xABC, 1, is_remote=False))
    async with start(odd=ODD) as tools:
        with trace.use_span(span):
            seen = json.loads(await tools["odd.answer"].run({}))
    assert seen["meta"]["traceparent"].startswith(f"00-{0xABC:032x}-")


async def test_progress_is_shown(start, tmp_path):
    ann = Person(tmp_path)
    async with start(odd=ODD) as tools:
        progress = {"progress": 2, "total": 5, "message": "Indexing"}
        call = asyncio.create_task(tools["odd.answer"].run({"progress": progress}, ann))
        assert await ann.progress.get() == "Indexing (2 of 5)"
        call.cancel()


async def test_resources_are_listed_by_page_and_read(start, tmp_path):
    (tmp_path / "resources").touch()
    async with start(odd=ODD) as tools:
        listing, read = tools["odd.list_resources"], tools["odd.read_resource"]
        assert (read.rule, read.claimed_effect) == (None, Effect.READ)
        assert await listing.run({}) == "odd://1 | n\nFor more, pass the cursor 2"
        assert await listing.run({"cursor": "2"}) == "odd://2 | n"
        assert await read.run({"uri": "odd://2"}) == "inside odd://2"


@pytest.mark.parametrize("id_last", [False, True])
async def test_a_huge_answer_is_dropped_as_it_is_read_and_the_server_stays(start, tmp_path, id_last):
    async with start(odd=ODD) as tools:
        tracemalloc.start()
        with pytest.raises(ToolCutOff, match="more than 8 MB"):
            await tools["odd.answer"].run({"flood": 100, "id_last": id_last})
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 12 * 2**20 and await tools["odd.answer"].run({})
    assert len(pids(tmp_path)) == 1


STUBBORN = ["sh", "-c", "trap '' TERM; exec 3>alive; sleep 60"]


async def outlived_by_nothing(folder, end):
    """The grandchild holds a named pipe open, so the pipe's end is its end."""
    with await asyncio.to_thread((folder / "alive").open) as pipe:
        await end()
        assert await asyncio.wait_for(asyncio.to_thread(pipe.read), 20) == ""


async def test_a_death_is_noticed_though_a_grandchild_holds_the_pipes_and_it_goes_too(start, tmp_path):
    os.mkfifo(tmp_path / "alive")
    async with start(odd=ODD) as tools:

        async def die():
            with pytest.raises(ToolCutOff, match="exited with status 3"):
                await tools["odd.answer"].run({"exit": 3})

        await tools["odd.answer"].run({"spawn": STUBBORN})
        await outlived_by_nothing(tmp_path, die)


async def test_nothing_outlives_a_bot_that_is_killed(tmp_path):
    os.mkfifo(tmp_path / "alive")
    script = f"""
import pathlib, uvloop
from tests.mcp_kit import ODD, opened
async def main():
    async with opened(pathlib.Path({str(tmp_path)!r}), odd=ODD) as tools:
        await tools["odd.answer"].run({{"spawn": {STUBBORN!r}}})
        await tools["odd.answer"].run({{"freeze": 60}})
uvloop.run(main())
"""
    bot = await asyncio.create_subprocess_exec(sys.executable, "-c", script, cwd=Path(__file__).parents[1])

    async def kill():
        bot.kill()
        await bot.wait()

    await outlived_by_nothing(tmp_path, kill)


async def test_each_conversation_gets_a_process_in_its_own_workspace_and_their_number_is_bounded(
    start, tmp_path
):
    people = [Person(tmp_path, conversation) for conversation in range(9)]
    async with start(odd={"command": [*ODD["command"], "${WORKSPACE}"], "workspace": True}) as tools:
        seen = [json.loads(await tools["odd.answer"].run({}, person)) for person in people]
        assert [call["argv"] for call in seen] == [[str(person.workspace.root)] for person in people]
        assert {call["cwd"] for call in seen} == {str(tmp_path)}
        assert json.loads(await tools["odd.answer"].run({}, people[8]))["pid"] == seen[8]["pid"]
        assert json.loads(await tools["odd.answer"].run({}, people[0]))["pid"] != seen[0]["pid"]
    for pid in pids(tmp_path):
        assert_gone(pid)


async def test_what_a_server_writes_in_its_workspace_is_an_artifact(start, tmp_path):
    person = Person(tmp_path)
    (file := person.workspace.root / "made.txt").with_name("old.txt").touch()
    async with start(odd={"command": [*ODD["command"], "${WORKSPACE}"], "workspace": True}) as tools:
        output = await tools["odd.answer"].output({"touch": str(file)}, person)
    assert [artifact.name for artifact in output.artifacts] == ["made.txt"]


def form(*required, **fields):
    schema = {"type": "object", "properties": fields, "required": required}
    return {"ask": {"message": "Book a room", "requestedSchema": schema}}


async def test_a_form_is_asked_field_by_field(start, tmp_path):
    ann = Person(tmp_path, answers=["many", "99", "4", "Yes", "Large", "tea, CAKE", "-", "-"])
    fields = {
        "seats": {"type": "integer", "maximum": 10},
        "screen": {"type": "boolean"},
        "size": {
            "type": "string",
            "oneOf": [{"const": "s", "title": "Small"}, {"const": "l", "title": "Large"}],
        },
        "food": {"type": "array", "items": {"type": "string", "enum": ["tea", "cake"]}},
        "floor": {"type": "number", "default": 2.5},
        "note": {"type": "string"},
    }
    async with start(odd=ODD) as tools:
        answer = json.loads(await tools["odd.answer"].run(form("seats", "size", **fields), ann))
        assert answer["content"] == {
            "seats": 4,
            "screen": True,
            "size": "l",
            "food": ["tea", "cake"],
            "floor": 2.5,
        }
        assert ann.asked[0] == ("Book a room\nseats\nType a whole number (at most 10).", ())
        assert [choices for _, choices in ann.asked[3:5]] == [
            ("Yes", "No", "Leave it out"),
            ("Small", "Large"),
        ]
        skipped = await tools["odd.answer"].run(form(**fields), Person(tmp_path, answers=["4", None]))
        assert json.loads(skipped) == {"action": "decline"}


async def test_the_wait_for_an_answer_is_off_the_clock(start, tmp_path):
    ann = Person(tmp_path)
    async with start(odd={**ODD, "timeout_seconds": 0.5}) as tools:
        asking = asyncio.create_task(tools["odd.answer"].run(form(), ann))
        await ann.thinking.wait()
        with pytest.raises(ToolCutOff, match="did not answer within"):
            await tools["odd.answer"].run({"ignore": True})
        ann.answers.put_nowait("Yes")
        assert json.loads(await asking)["action"] == "accept"


async def test_a_question_that_could_be_another_conversations_is_put_to_nobody(start, tmp_path):
    ann, bob = Person(tmp_path, 1), Person(tmp_path, 2)
    async with start(odd=ODD) as tools:
        anns = asyncio.create_task(tools["odd.answer"].run({"progress": {"progress": 1}}, ann))
        await ann.progress.get()
        assert "Nobody was asked" in await tools["odd.answer"].run(form(), bob)
        anns.cancel()
        await asyncio.wait([anns])
        assert "Nobody was asked" in await tools["odd.answer"].run(form(), bob)
    assert ann.asked == bob.asked == []
