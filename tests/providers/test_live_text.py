"""The answer is reported while it is written."""

import asyncio
import time
from dataclasses import replace

from tests.fakes.model import Call, Paced, Raw, Say, StreamError, Think
from tests.providers.talk import only, request


async def test_text_is_reported_before_the_stream_ends_and_thinking_never(fake, model):
    release, reports = asyncio.Event(), asyncio.Queue()
    fake.script(Paced(Think(Say("onetwosix")), until=release, after=1))
    call = asyncio.create_task(model.complete(replace(request(), on_text=reports.put_nowait)))

    pieces = await reports.get()
    assert (pieces, call.done()) == (["one"], False)
    paused_at = time.monotonic()
    release.set()

    assert (await call).text == "onetwosix"
    assert reports.get_nowait() is pieces
    assert pieces == ["one", "two", "six"]
    assert fake.requests[0].first_token_at < paused_at < fake.requests[0].last_token_at


async def test_a_retry_starts_the_text_over(fake, model):
    reports = []
    fake.script(StreamError(Say("Wrong"), after=99), Say("Right"))
    await model.complete(replace(request(), on_text=reports.append))
    assert "".join(reports[-1]) == "Right"


async def test_a_reply_without_text_reports_nothing(fake, model):
    reports = []
    fake.script(Think(Call("search", q="a")))
    await model.complete(replace(request(), on_text=reports.append))
    assert reports == []


@only("openai-responses")
async def test_two_messages_are_set_apart_as_in_the_reply(fake, model):
    events, reports = [], []
    for text in ("Looking.", "Found."):
        part = {"type": "output_text", "text": text}
        events += [
            {"type": "response.content_part.added", "part": part | {"text": ""}},
            {"type": "response.output_text.delta", "delta": text},
            {"type": "response.output_item.done", "item": {"type": "message", "content": [part]}},
        ]
    fake.script(Raw(*events, {"type": "response.completed", "response": {}}))

    reply = await model.complete(replace(request(), on_text=reports.append))

    assert "".join(reports[-1]) == reply.text == "Looking.\n\nFound."
