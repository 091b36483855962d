import logging
import sys
import threading
import time

import pytest

from bot.domain.bounds import Bounds
from bot.domain.errors import SetupError
from bot.domain.events import TurnStarted
from bot.features.plugins.hooks import BACKLOG, Hook, Listener
from bot.testing import call, scripted
from tests.plugins import sample

SAMPLE = sample.__name__
IMPORTS = "from bot.plugin import *\n"


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    sample.release.set()
    sample.heard.clear()


async def results(chat, *calls, **options):
    return [made.result for made in (await chat.say("Go on", *calls, "Done.", **options)).calls]


async def test_a_signature_and_its_docstring_are_the_schema():
    async with scripted(SAMPLE) as chat:
        good, bad = await results(
            chat, call("sample.order", items=[{"name": "a"}], json=2), call("sample.order", items=[], json=0)
        )
        assert good == '["terminal:member","aa"]' and "Invalid arguments" in bad
        spec = next(tool for tool in chat.model.requests[0].tools if tool.name == "sample__order")
        assert (spec.description, spec.schema["required"]) == ("Order things.", ["items"])
        assert list(spec.schema["properties"]) == ["items", "json"]
        assert spec.schema["properties"]["items"]["description"] == "What to order, in full."


async def test_the_policy_decides_as_for_any_tool():
    async with scripted(SAMPLE, tools={"sample.o*": {"tier": "admin"}}) as chat:
        assert "takes an admin" in (await results(chat, call("sample.order", items=[])))[0]
        assert "dry run" in (await results(chat, call("sample.pay"), bounds=Bounds(dry_run=True)))[0]
        await chat.say("Pay", call("sample.pay"))
        assert (await chat.approve(by="member")).held
        assert (await chat.deny("Then not.")).answer == "Then not."


async def test_a_retry_of_an_unknown_outcome_has_the_same_key_and_the_model_sees_no_exception(caplog):
    outcomes = []
    async with scripted(SAMPLE) as chat:
        for _ in range(3):
            await chat.say("Pay", call("sample.pay"))
            outcomes += [made.outcome for made in (await chat.approve("So.")).calls]
        assert "hunter2" not in repr(chat.model.requests) and "hunter2" in caplog.text
    assert outcomes == ["unknown", "done", "done"]
    assert sample.keys[0] == sample.keys[1] != sample.keys[2]


async def test_every_way_to_fail_is_a_result():
    async with scripted(SAMPLE) as chat:
        failures = (call("sample.fail", how=how) for how in ("politely", "exit", "cancel"))
        assert await results(chat, *failures, call("sample.hang")) == [
            "Out of stock.",
            "The tool broke. The operator's log has the cause.",
            "The tool cancelled itself.",
            "The tool did not finish within 0.3 s.",
        ]
        assert sample.cancelled.wait(10)


async def test_each_store_reaches_as_far_as_its_name_says_and_forget_erases_them():
    stores = ("store", "place_store", "global_store")

    def read(chat):
        return results(chat, *(call("sample.keep", where=where) for where in stores))

    open_place = {"terminal:lobby": {"clearance": "guest"}}
    async with scripted(SAMPLE, places=open_place, tools={"sample.keep": {"audience": "guest"}}) as chat:
        await results(chat, call("sample.order", items=[{"name": "for members"}]))
        await results(chat, *(call("sample.keep", where=where, value="kept") for where in stores))
        assert await read(chat) == ["kept"] * 3
        assert await read(chat.thread()) == ["nothing", "kept", "kept"]
        assert await read(chat.thread("other")) == ["nothing", "nothing", "kept"]
        assert await read(chat.thread("lobby")) == ["nothing"] * 3
        await chat.say("!forget")
        assert await read(chat) == ["nothing"] * 3


async def test_hooks_that_block_or_raise_hold_up_neither_a_turn_nor_each_other():
    sample.release.clear()
    async with scripted(SAMPLE) as chat:
        assert [(await chat.say("Hello", text)).answer for text in ("One.", "Two.")] == ["One.", "Two."]
        sample.release.set()
    assert sample.heard.count("TurnStarted") == 2 and {"One.", "Two."} < set(sample.heard)


def test_a_hooks_backlog_is_bounded(caplog):
    go, heard = threading.Event(), []
    listener = Listener(Hook("slow", lambda event: heard.append(go.wait()), (TurnStarted,)))
    for _ in range(3 * BACKLOG):
        listener.hear(TurnStarted(None, ""))
    go.set()
    listener.finish(time.monotonic() + 10)
    assert BACKLOG <= len(heard) <= BACKLOG + 1
    assert [record.levelno for record in caplog.records] == [logging.WARNING]


async def test_an_entry_point_loads_only_when_listed(tmp_path):
    (info := tmp_path / "acme-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[threadhand.plugins]\nacme = {SAMPLE}\nother = missing\n")
    sys.path.append(str(tmp_path))
    async with scripted("acme") as chat:
        assert await results(chat, call("acme.keep", where="store")) == ["nothing"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (None, "There is no file"),
        ("", "no function with @tool"),
        ("import absent", r"No module named 'absent', at .*mine.py:2"),
        ("def f(:", r"SyntaxError.*line 2"),
        ("@tool\ndef f(): pass", "needs a docstring"),
        ("@tool\ndef f(a): 'Do.'", "parameter a of f needs a type"),
        ("@tool\ndef f(a: Store): 'Do.'", "JSON cannot hold"),
        ("@tool(effect='reed')\ndef f(): 'Do.'", "effect must be one of read"),
        ("@hook\ndef f(event): pass", "typed as one or more of TurnStarted"),
    ],
)
async def test_a_broken_plugin_stops_the_start_and_names_the_cause(tmp_path, source, cause):
    if source is not None:
        (tmp_path / "mine.py").write_text(IMPORTS + source)
    with pytest.raises(SetupError, match=f'"mine.py" did not load.*{cause}'):
        async with scripted("mine.py", folder=tmp_path):
            pass


async def test_a_script_that_runs_out_fails_the_test():
    async with scripted() as chat:
        with pytest.raises(AssertionError, match="no step left"):
            await chat.say("Hello")
