"""Faults, retries and fallbacks on all three APIs."""

import logging
import time
from email.utils import formatdate

import pytest

from bot.domain.messages import UserText
from bot.domain.model import Fault
from tests.fakes.model import Call, Calls, Cut, Empty, FakeModel, Raw, Say, Stall, Status, StreamError, Think
from tests.providers.talk import ASK, answered, failure, only, request


@pytest.mark.parametrize("clean", [False, True])
async def test_r7_a_stream_cut_at_any_chunk_is_restarted(fake, model, clean):
    step = Think(Calls(Call("search", q="a"), Call("search", q="b"), text="Looking it up."))
    # Some Chat Completions servers send neither usage nor [DONE], so there a clean end may come two early.
    optional = 2 if clean and fake.api == "openai-chat" else 0
    history = [ASK]
    for after in range(fake.length(step) - optional):
        fake.script(Cut(step, after, clean), step)

        reply = await model.complete(request(*history))

        assert len(fake.requests) == 2 * (after + 1)
        assert reply.text == "Looking it up."
        assert [call.arguments for call in reply.calls] == ['{"q": "a"}', '{"q": "b"}']
        history += answered(reply)


@pytest.mark.parametrize(
    ("step", "fault", "tries"),
    [
        (Status(429), Fault.BUSY, 4),
        (Status(529), Fault.BUSY, 4),
        (StreamError(code=429), Fault.BUSY, 4),
        (Status(500), Fault.UNAVAILABLE, 4),
        (Status(502, body="Bad gateway"), Fault.UNAVAILABLE, 4),
        (StreamError(), Fault.UNAVAILABLE, 4),
        (Cut(Say("Half")), Fault.UNAVAILABLE, 4),
        (Raw(b'data: {"choi'), Fault.UNAVAILABLE, 4),
        (Raw(b"data: 7\n\n"), Fault.UNAVAILABLE, 4),
        (Raw(b"<html>Sign in</html>"), Fault.UNAVAILABLE, 4),
        (Empty(), Fault.EMPTY, 4),
        (Think(Say(" \n")), Fault.EMPTY, 4),
        (Status(401), Fault.DENIED, 1),
        (Status(402), Fault.DENIED, 1),
        (Status(404), Fault.DENIED, 1),
        (Status(400), Fault.REJECTED, 1),
        (Status(413), Fault.TOO_LONG, 1),
    ],
)
async def test_a_lasting_fault_ends_after_a_few_seconds(fake, model, waits, step, fault, tries):
    fake.respond = lambda seen: step

    assert (await failure(model)).fault is fault
    assert len(fake.requests) == tries
    assert waits == sorted(waits)
    assert len(waits) == tries - 1
    assert sum(waits) <= 3.5


@only("openai-chat")
@pytest.mark.parametrize(
    ("status", "body", "fault"),
    [
        (429, {"error": {"code": "insufficient_quota", "message": "No quota."}}, Fault.DENIED),
        (
            429,
            {
                "error": {
                    "type": "rate_limit_error",
                    "details": {"error_code": "enforced_spend_limit_reached"},
                }
            },
            Fault.DENIED,
        ),
        (400, {"error": {"message": "Your credit balance is too low to access the API."}}, Fault.DENIED),
        (400, {"error": {"code": 400, "type": "exceed_context_size_error"}}, Fault.TOO_LONG),
        (400, {"object": "error", "message": "This model's maximum context length is 8."}, Fault.TOO_LONG),
        (404, {"error": "model 'x' not found"}, Fault.DENIED),
        (422, {"detail": [{"msg": "Field required"}]}, Fault.REJECTED),
    ],
)
async def test_each_servers_errors_are_understood(fake, model, status, body, fault):
    fake.script(Status(status, body=body))
    assert (await failure(model)).fault is fault


async def test_a_passing_fault_leaves_no_trace_in_the_answer(fake, model):
    fake.script(Status(529), StreamError(Say("Three tickets."), after=5), Empty(), Say("Three tickets."))
    assert (await model.complete(request())).text == "Three tickets."


@pytest.mark.parametrize("events", [0, 3])
async def test_a_stalled_stream_is_dropped_and_tried_once_more(fake, connect, events):
    fake.respond = lambda seen: Stall(Say("Three tickets."), after=events)

    assert (await failure(connect(stall_seconds=0.05))).fault is Fault.UNAVAILABLE

    await fake.until(lambda: [seen.closed for seen in fake.requests] == [True, True])


async def test_a_server_that_is_down_is_unavailable(connect, waits):
    async with FakeModel() as gone:
        model = connect(base_url=gone.url)
    assert (await failure(model)).fault is Fault.UNAVAILABLE
    assert len(waits) == 3


async def test_retry_after_is_honoured(fake, model, waits):
    fake.script(Status(429, 7), Status(503, formatdate(time.time() + 15, usegmt=True)), Status(429, "soon"))
    assert (await model.complete(request())).text == "ok"
    assert waits == [
        pytest.approx(7.125, abs=0.125),
        pytest.approx(13, abs=2.25),
        pytest.approx(1.5, abs=0.5),
    ]


async def test_a_long_retry_after_is_not_waited_out(fake, model, waits):
    fake.script(Status(429, retry_after=600))
    error = await failure(model)
    assert (error.fault, error.retry_after, waits) == (Fault.BUSY, 600, [])


@pytest.fixture
async def spare():
    async with FakeModel("anthropic") as server:
        server.name = "fake-fallback"
        server.key = "sk-spare-key"
        yield server
    assert server.violations == []


@pytest.fixture
def with_fallbacks(fake, spare, connect):
    same = {"api": fake.api, "name": "fake-fallback", "base_url": f"{fake.url}/v1"}
    other = {"api": spare.api, "name": spare.name, "base_url": spare.url, "api_key_env": "SPARE_KEY"}
    return connect(fake.env | {"SPARE_KEY": spare.key}, fallbacks=[same, other])


async def test_fallbacks_are_tried_in_order_and_the_main_model_gets_the_next_request(
    fake, spare, with_fallbacks
):
    fake.script(Status(429, retry_after=600), Status(403))
    spare.script(Think(Call("search")))

    reply = await with_fallbacks.complete(request())
    await with_fallbacks.complete(request(ASK, *answered(reply)))

    assert [seen.model for seen in fake.requests] == ["fake-model", "fake-fallback", "fake-model"]
    assert len(spare.requests) == 1


async def test_when_all_fail_the_main_models_fault_is_reported(fake, spare, with_fallbacks):
    fake.respond = lambda seen: Status(429)
    spare.script(Status(401))
    assert (await failure(with_fallbacks)).fault is Fault.BUSY


async def test_too_long_is_raised_at_once(fake, spare, with_fallbacks):
    fake.window = 100
    assert (await failure(with_fallbacks, UserText("word " * 100))).fault is Fault.TOO_LONG
    assert (len(fake.requests), len(spare.requests)) == (1, 0)


async def test_rejected_thinking_is_left_out_once(fake, model):
    fake.script(Think(Call("search")), Status(400), Status(400))
    reply = await model.complete(request())

    assert (await failure(model, ASK, *answered(reply))).fault is Fault.REJECTED
    assert [seen.messages[1].thoughts for seen in fake.requests[1:]] == [["Let me think."], []]


async def test_a_key_that_the_server_quotes_reaches_no_log(fake, connect, caplog):
    caplog.set_level(logging.INFO)
    error = await failure(connect(dict.fromkeys(fake.env, "sk-wrong-key")))
    assert "Incorrect API key" in caplog.text
    assert "sk-wrong-key" not in caplog.text + str(error)
