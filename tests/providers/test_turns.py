"""Replies on all three APIs, when nothing goes wrong."""

import asyncio
import json
import subprocess
import sys

import pytest

from bot.domain.messages import Finish, Usage, UserText
from tests.fakes.model import Call, Calls, RawCall, Refusal, Say, Stall, Think
from tests.providers.talk import ASK, answered, only, request


@pytest.mark.parametrize("trickle", [False, True])
async def test_a_turn_with_two_calls(fake, model, trickle):
    fake.trickle = trickle
    answer = "Drei Tickets sind offen 🎫\n\n\u2028data: [DONE]\n" * 500
    fake.script(Calls(Call("search", q="größe"), Call("search"), text="Looking."), Say(answer, chunks=60))

    first = await model.complete(request())
    second = await model.complete(request(ASK, *answered(first)))

    assert first.text == "Looking."
    assert [json.loads(call.arguments) for call in first.calls] == [{"q": "größe"}, {}]
    assert (second.text, second.calls, second.finish) == (answer, (), Finish.COMPLETE)
    seen = fake.requests[1]
    assert (seen.system, seen.tools) == ("You help a team.", ["search"])
    assert [message.role for message in seen.messages] == ["user", "assistant", "tool", "tool"]
    assert len(fake.peers) == 1


async def test_cached_tokens_are_counted_once(fake, model):
    fake.script(Say("x" * 40))
    reply = await model.complete(request())
    assert reply.usage == Usage(input=fake.requests[0].tokens - 4, output=11, cache_read=4)


async def test_malformed_arguments_come_out_as_written(fake, model):
    fake.script(RawCall("search", '{"q": "op'))
    reply = await model.complete(request())
    assert reply.calls[0].arguments == '{"q": "op'


@pytest.mark.parametrize("text", ["", "Let me"])
@pytest.mark.parametrize("finish", [Finish.CUT, Finish.REFUSED])
async def test_the_calls_of_an_unfinished_reply_cannot_run(fake, model, text, finish):
    fake.script(Think(Calls(Call("search", q="whole"), RawCall("search", '{"q'), text=text, finish=finish)))

    reply = await model.complete(request())
    await model.complete(request(ASK, reply, UserText("Go on.")))

    assert (reply.text, reply.calls, reply.finish) == (text, (), finish)
    assert len(fake.requests) == 2


@only("openai-responses")
async def test_a_reply_that_used_every_token_is_cut_whatever_the_server_says(fake, connect):
    fake.script(Call("search", q="x" * 68))
    reply = await connect(max_output_tokens=20).complete(request())
    assert (reply.usage.output, reply.finish, reply.calls) == (20, Finish.CUT, ())


async def test_a_refusal_is_a_reply(fake, model):
    fake.script(Refusal("I can't help with that."))
    reply = await model.complete(request())
    assert (reply.text, reply.finish) == ("I can't help with that.", Finish.REFUSED)


async def test_the_output_limit_is_sent(fake, connect):
    await connect(max_output_tokens=777).complete(request())
    field = "max_output_tokens" if fake.api == "openai-responses" else "max_tokens"
    assert fake.requests[0].body[field] == 777


@pytest.mark.parametrize("events", [0, 4])
async def test_cancelling_hangs_up(fake, model, events):
    fake.script(Stall(Say("never finished"), after=events))
    call = asyncio.create_task(model.complete(request()))
    await fake.until(lambda: fake.requests)

    call.cancel()

    await fake.until(lambda: fake.requests[0].closed)
    assert call.cancelled()
    assert (await model.complete(request())).text == "ok"


@only("openai-chat", "anthropic")
async def test_hundreds_of_streams_are_open_at_once(fake, model):
    release = asyncio.Event()
    fake.respond = lambda seen: Stall(Say(seen.last), until=release)
    calls = asyncio.gather(*(model.complete(request(UserText(str(n)))) for n in range(250)))

    await fake.until(lambda: len(fake.requests) == 250)
    release.set()

    assert [reply.text for reply in await calls] == [str(n) for n in range(250)]


def test_only_the_configured_sdk_is_imported():
    script = """
import sys
from bot.config.settings import ModelSettings
from bot.providers.build import build_model
assert not {"openai", "anthropic"} & sys.modules.keys()
build_model(ModelSettings(api="openai-chat", name="m", base_url="http://127.0.0.1/v1"), {})
print("openai" in sys.modules, "anthropic" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True False\n"


async def test_a_request_has_the_headers_that_its_api_needs_and_no_telemetry(fake, model):
    fake.script(Say("None."))

    await model.complete(request())

    sent = {name.lower() for name in fake.requests[0].headers}
    needed = {"anthropic-version"} if fake.api == "anthropic" else set()
    assert needed | {"authorization", "content-type", "user-agent"} <= sent
    assert not any(name.startswith("x-stainless") for name in sent)
