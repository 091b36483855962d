"""Servers that speak Chat Completions loosely."""

import json

import pytest

from bot.domain.model import Fault
from tests.fakes.model import Raw, Stall
from tests.providers.talk import ASK, answered, failure, request


@pytest.fixture
def api():
    return "openai-chat"


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


def part(arguments, name=None, **fields):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


A, B = '{"q": "a"}', '{"q": "b"}'
DONE = b"data: [DONE]\n\n"
TWO_CALLS = {
    "no ids": [part(A, "search", index=0), part(B, "search", index=1)],
    "no indexes": [part(A[:3], "search", id="a"), part(A[3:]), part(B, "search", id="b")],
    "neither": [part(A[:3], "search"), part(A[3:]), part(B, "search")],
    "one index for all": [part(A, "search", id="a", index=0), part(B, "search", id="b", index=0)],
    "repeated names": [
        part(A[:3], "search", index=0),
        part(A[3:], "search", index=0),
        part(B, "search", index=1),
    ],
    "objects": [part({"q": "a"}, "search", index=0), part({"q": "b"}, "search", index=1)],
    "interleaved": [
        part("", "search", id="a", index=0),
        part("", "search", id="b", index=1),
        part(A, id="", index=0),
        part(B, id="", index=1),
    ],
}


@pytest.mark.parametrize("quirk", TWO_CALLS)
async def test_calls_are_told_apart(fake, model, quirk):
    fake.script(Raw(*TWO_CALLS[quirk], delta("stop"), DONE))

    reply = await model.complete(request())

    assert [(c.name, json.loads(c.arguments)["q"]) for c in reply.calls] == [("search", "a"), ("search", "b")]
    assert len({call.id for call in reply.calls}) == 2


async def test_comments_crlf_nulls_and_no_done(fake, model):
    last = delta("stop", content=None) | {"usage": {"prompt_tokens": 5, "prompt_tokens_details": None}}
    first = b"data:%b\r\n\r\n" % json.dumps(delta(content="Hi", tool_calls=None) | {"usage": None}).encode()
    fake.script(Raw(b": OPENROUTER PROCESSING\n\n", first, b"data: " + json.dumps(last).encode()))

    reply = await model.complete(request())

    assert (reply.text, reply.usage.input) == ("Hi", 5)


async def test_a_stream_left_open_after_done_still_answers(fake, model):
    fake.script(Stall(Raw(delta("stop", content="Hi"), DONE, b"")))
    assert (await model.complete(request())).text == "Hi"


@pytest.mark.parametrize(
    ("end", "fault"),
    [
        (DONE, Fault.UNAVAILABLE),
        (delta("error"), Fault.UNAVAILABLE),
        ({"error": "the runner stopped"}, Fault.UNAVAILABLE),
        (delta("error") | {"error": {"code": 429, "message": "Provider returned error"}}, Fault.BUSY),
    ],
)
async def test_a_200_can_still_fail(fake, model, end, fault):
    fake.respond = lambda seen: Raw(delta(content="Half"), end, DONE)
    assert (await failure(model)).fault is fault


async def test_reasoning_content_is_no_part_of_the_answer_but_goes_back_with_calls(fake, model):
    thinking = [delta(reasoning_content="Search"), delta(reasoning_content=" first.")]
    fake.script(Raw(*thinking, part(A, "search"), delta("tool_calls")))

    reply = await model.complete(request())
    await model.complete(request(ASK, *answered(reply)))

    assert reply.text == ""
    assert fake.requests[1].body["messages"][2]["reasoning_content"] == "Search first."
