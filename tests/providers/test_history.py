"""Whatever is in the history, the request is valid and extends the last one. The fake checks validity."""

import copy
import json
import random
from dataclasses import replace

import pytest

from bot.domain.messages import Outcome, Reply, ToolCall, ToolResult, UserText
from bot.domain.model import ModelRequest, ToolSpec
from tests.fakes.model import APIS, Call, Calls, Say, Think
from tests.providers.talk import ASK, answered, only, request

TEXTS = ["", " \n", "plain", "nul \x00", "half a pair \ud83d", "🎫"]
NAMES = ["search", "", "tracker.search", "multi tool<|use|>", "n" * 200, "süche"]
ARGUMENTS = ["", "{}", '{"q": 1}', '{"q', "[1]", "null", '{"q": NaN}', '{"q": "\\ud83d"}', '{"q": "\ud83d"}']
IDS = ["{}", "functions.search:{}", "x" * 90 + "{}", "ü{}"]


def odd_history(dice):
    history = [UserText(dice.choice(TEXTS))]
    for step in range(dice.randint(1, 6)):
        ids = [dice.choice(IDS).format(f"{step}-{n}") for n in range(dice.randint(0, 3))]
        calls = tuple(ToolCall(id, dice.choice(NAMES), dice.choice(ARGUMENTS)) for id in ids)
        history.append(Reply(dice.choice(TEXTS), calls))
        history += [ToolResult(c.id, c.name, dice.choice(TEXTS), dice.choice(list(Outcome))) for c in calls]
        history += [UserText(dice.choice(TEXTS)) for _ in range(dice.randint(0 if calls else 1, 2))]
    return history


async def test_any_history_makes_a_valid_request(fake, model):
    dice = random.Random(7)
    for _ in range(100):
        history = odd_history(dice)
        await model.complete(request(*history))
        results = [message for message in fake.requests[-1].messages if message.role == "tool"]
        assert len(results) == sum(isinstance(message, ToolResult) for message in history)


async def test_a_schema_that_the_api_would_reject_is_loosened(fake, model):
    either = {"properties": {"id": {}, "url": {}}, "oneOf": [{"required": ["id"]}, {"required": ["url"]}]}
    await model.complete(ModelRequest("", [ASK], [ToolSpec("bare", "", {}), ToolSpec("either", "", either)]))
    assert fake.requests[0].tools == ["bare", "either"]


async def test_only_anchored_patterns_are_sent(fake, model):
    fields = {"pattern": {"anyOf": [{"pattern": "[a-z]"}]}, "id": {"pattern": "^[0-9]+$"}}
    await model.complete(ModelRequest("", [ASK], [ToolSpec("grep", "", {"properties": fields})]))
    assert str(fields | {"pattern": {"anyOf": [{}]}}) in str(fake.requests[0].body["tools"])


async def test_thinking_goes_back_verbatim_with_the_ids_that_the_loop_chose(fake, model):
    fake.script(Think(Calls(Call("search", q="a"), Call("search", q="b"), text="Looking."), "Two searches."))
    reply = await model.complete(request())
    renamed = tuple(replace(call, id=f"mine{n}") for n, call in enumerate(reply.calls))

    await model.complete(request(ASK, *answered(replace(reply, calls=renamed))))

    sent = fake.requests[1].messages[1]
    assert (sent.thoughts, sent.text) == (["Two searches."], "Looking.")
    assert [(call.id, call.arguments) for call in sent.calls] == [
        ("mine0", {"q": "a"}),
        ("mine1", {"q": "b"}),
    ]


async def test_a_reply_that_was_changed_is_sent_as_it_now_stands(fake, model):
    fake.script(Think(Calls(Call("search"), text="The password is hunter2.")))
    reply = await model.complete(request())

    await model.complete(request(ASK, *answered(replace(reply, text="[removed]"))))
    await model.complete(request(ASK, replace(reply, calls=()), ASK))

    assert "hunter2" not in json.dumps(fake.requests[1].body)
    assert fake.requests[2].messages[1].calls == []


@pytest.mark.parametrize("other", APIS)
async def test_another_model_gets_the_history_without_the_thinking(fake, model, connect, other):
    fake.script(Think(Call("search")))
    reply = await model.complete(request())

    successor = connect({APIS[other].KEY_ENV: fake.key}, api=other, name="fake-fallback")
    await successor.complete(request(ASK, *answered(reply)))

    sent = fake.requests[1].messages[1]
    assert (sent.thoughts, len(sent.calls)) == ([], 1)


def unmarked(value):
    if isinstance(value, dict):
        return {key: unmarked(part) for key, part in value.items() if key != "cache_control"}
    return [unmarked(part) for part in value] if isinstance(value, list) else value


async def test_each_request_extends_the_last(fake, model):
    fake.script(Think(Call("search")), Say("", finish="cut"), Call("bad name"), Think(Say("Done.")))
    history = [ASK]
    for _ in range(5):
        before = copy.deepcopy(history)
        reply = await model.complete(request(*history))
        assert history == before
        history += [*answered(reply), UserText("And?")]

    bodies = [unmarked(seen.body) for seen in fake.requests]
    key = "input" if fake.api == "openai-responses" else "messages"
    for body in bodies[:-1]:
        assert json.dumps(body) == json.dumps(bodies[-1] | {key: bodies[-1][key][: len(body[key])]})


@only("anthropic")
async def test_cache_breakpoints_follow_the_end_of_the_history(fake, model):
    await model.complete(request(ASK, Reply("One."), ASK, Reply("Two."), ASK, ASK))

    body = fake.requests[0].body
    marks = [["cache_control" in block for block in message["content"]] for message in body["messages"]]
    assert "cache_control" in body["system"][-1]
    assert marks == [[False], [False], [True], [False], [False, True]]


@only("openai-chat")
async def test_user_texts_in_a_row_are_one_message(fake, model):
    await model.complete(request(UserText("One."), UserText("Two.")))
    assert fake.requests[0].body["messages"][1:] == [{"role": "user", "content": "One.\n\nTwo."}]
