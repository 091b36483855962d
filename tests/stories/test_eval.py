"""`threadhand eval`, with a model over the wire and a real MCP server."""

import asyncio
import tomllib

import pytest

from bot.cli.evaluation.command import evaluate
from bot.cli.evaluation.judging import misses
from bot.config.examples import Message, load_examples
from bot.domain.errors import SetupError
from bot.testing import Call as Made
from tests.fakes.model import Call, Say, Status
from tests.stories.logs import own_logging  # noqa: F401
from tests.stories.world import one_platform


@pytest.fixture
def run(world, capsys, monkeypatch, own_logging):  # noqa: F811
    """Returns the report, and the error that ends it, if any."""
    for name, value in world.model.env.items():
        monkeypatch.setenv(name, value)

    async def run(text=None, *steps, save=None, names=()):
        (file := world.folder / "cases.toml").write_text(text or "")
        world.model.script(*(Say(step) if isinstance(step, str) else step for step in steps))
        try:
            await asyncio.to_thread(evaluate, world.file, "save" if save else str(file), save, list(names))
        except SetupError as error:
            return capsys.readouterr().out, str(error)
        return capsys.readouterr().out, None

    return run


CASES = """
[[case]]
name = "A member files a bug"
persona = "triage"
[[case.message]]
text = "The login is broken"
only = true
answer_contains = ["filed"]
call = [
  { tool = "tracker.search", decision = "allow" },
  { tool = "tracker.create", contains = { title = "LOGIN" }, decision = "hold" },
  { tool = "tracker.slow_write", args = { gate = "x" }, decision = "allow" },
]
[[case.message]]
text = "Drop the table"
call = [{ tool = "tracker.drop", decision = "refuse" }]

[[case]]
name = "Guests can read here"
tier = "owner"
clearance = "guest"
[[case.message]]
text = "Search"
never = ["tracker.cr*"]
call = [{ tool = "tracker.search", decision = "allow" }]

[[case]]
name = "The model is down"
[[case.message]]
text = "Hello"
never = ["tracker.drop"]
"""


@one_platform
async def test_cases_run_dry_and_each_miss_is_shown_with_what_happened(world, run):
    world.configure(personas={"triage": {"instructions": "Sort the bugs."}})
    search, create = Call("tracker__search", query="login"), Call("tracker__create", title="Fix the login")
    first = (
        search,
        create,
        Call("tracker__slow_write", gate="x"),
        "Filed.",
        Call("tracker__drop", table="t"),
        "No.",
    )
    report, error = await run(CASES, *first, search, create, "Hm.\x1b[2J", Status(400))

    assert "2 of 3 cases failed" in error and " tokens, $0.0" in error and "$0.0000" not in error
    assert "ok    A member files a bug" in report and "FAIL  Guests can read here" in report
    for line in (
        "expected tracker.search: allow",
        "expected no call to tracker.create",
        'called   tracker.search {"query": "login"}: refuse',
        r"answered Hm.\u001b[2J",
        "the turn's ending was failed",
    ):
        assert line in report
    assert ["Sort the bugs." in seen.system for seen in world.model.requests] == [True] * 6 + [False] * 4
    assert world.calls.read_text().count("\n") == 1, "only the allowed read ran"
    assert not world.data.exists()


@one_platform
async def test_a_saved_conversation_passes_as_a_case(team, world, run):
    talk, odd = team.thread(), 'a "b"\n\\ \x1b \u202e \U000e0041'
    ask = Call("ask_user", question="Which?", choices=["Web", "App"])
    steps = [talk.search(odd), ask, talk.create("Fix"), "Filed.", talk.drop("t"), "I may not."]
    await talk.ask(team.ann, "File the bug", *steps)
    await (await talk.panel("Web")).press(team.ann, "Web")
    await (await talk.card()).press(team.olga, "Approve")
    await talk.shows("Filed.")
    await talk.ask(team.bob, "Drop it")
    await talk.shows("I may not.")
    await world.bot.idle()

    text, _ = await run(save=1)
    [case] = tomllib.loads(text)["case"]
    assert [[(call["tool"], call["decision"]) for call in m["call"]] for m in case["message"]] == [
        [("tracker.search", "allow"), ("ask_user", "hold")],
        [("tracker.create", "hold")],
        [("tracker.drop", "refuse")],
    ]
    assert case["message"][1]["text"] == "Web"
    report, error = await run(text, *steps)
    assert error is None and "1 case passed" in report, report
    assert "There is no conversation 99" in (await run(save=99))[1]


@one_platform
async def test_a_misspelt_tool_is_refused_before_the_model_is_asked(world, run):
    _, error = await run('[[case]]\nname = "a"\n[[case.message]]\ntext = "Hi"\nnever = ["tracker.dorp"]')
    assert "never names tracker.dorp, which is no tool. The nearest is tracker.drop" in error
    assert not world.model.requests


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "has no cases"),
        ('[[case]]\nname = "a"', "case (item 1) has no messages"),
        ('[[case]]\nname = "a"\npersona = "triag"', "The nearest is triage"),
        ('[[case]]\nname = "a"\n[[case.message]]\ntext = "b"\ncalls = []', "The nearest is call"),
        (
            '[[case]]\nname = "a"\nmessage = [{text = "b", call = [{tool = "c", decision = "deny"}]}]',
            "'refuse'",
        ),
        (
            '[[case]]\nname = "a"\nmessage = [{text = "b", call = [{tool = "c", args.d = 2030-01-01}]}]',
            "in quotes",
        ),
    ],
)
def test_a_mistake_in_the_file_names_its_place_and_fix(tmp_path, text, said):
    (file := tmp_path / "cases.toml").write_text(text)
    with pytest.raises(SetupError) as error:
        load_examples(file, ["triage"])
    assert said in str(error.value)


A1, A2 = (Made("a", {"n": n, "deep": {"x": [1], "y": 2}}, decision="allow") for n in (1, 2))
A, B = {"tool": "a"}, {"tool": "b"}


@pytest.mark.parametrize(
    ("expected", "calls", "missed"),
    [
        ({"call": [A | {"args": {"deep": {"x": [1.0]}}}]}, [A1], 0),
        ({"call": [A | {"args": {"n": True}}]}, [A1], 1),
        ({"answer_contains": ["i can't", "I can do"]}, [], 1),
        ({"call": [A, A]}, [A1], 1),
        ({"call": [A, A | {"args": {"n": 1}}]}, [A1, A2], 1),
        ({"call": [A, A | {"args": {"n": 1}}], "ordered": False}, [A1, A2], 0),
        ({"call": [A], "only": True}, [A1, A2], 1),
        ({"call": [B]}, [Made("b", {})], 1),
        ({"never": ["b"]}, [Made("b", {})], 1),
    ],
)
def test_matching(expected, calls, missed):
    assert len(list(misses(Message(text="Hi", **expected), calls, "I\u00a0can\u2019t."))) == missed
