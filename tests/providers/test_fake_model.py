"""The fake is held to the official SDKs' own parsers and types, and its rules are shown to bite."""

import aiohttp
import anthropic
import openai
import pytest

from tests.fakes.model import Call, Calls, FakeModel, Think

STEP = Think(Calls(Call("search", q="naïve"), Call("list"), text="Looking."))
ASK = [{"role": "user", "content": "hi"}]


@pytest.fixture
async def fake():
    async with FakeModel() as server:
        server.script(STEP)
        yield server


def strict(sdk, fake, path=""):
    return sdk(api_key=fake.key, base_url=fake.url + path, _strict_response_validation=True)


async def test_the_openai_sdk_reads_its_chat_stream(fake):
    async with (
        strict(openai.AsyncOpenAI, fake, "/v1") as client,
        client.chat.completions.stream(model=fake.name, messages=ASK) as stream,
    ):
        message = (await stream.get_final_completion()).choices[0].message
    assert message.content == "Looking."
    assert [call.function.arguments for call in message.tool_calls] == [
        c.arguments for c in STEP.answer().calls
    ]


async def test_the_openai_sdk_reads_its_responses_stream(fake):
    async with (
        strict(openai.AsyncOpenAI, fake, "/v1") as client,
        client.responses.stream(model=fake.name, input=ASK, store=False) as stream,
    ):
        response = await stream.get_final_response()
    assert response.output_text == "Looking."
    assert [item.type for item in response.output] == ["reasoning", "message", *["function_call"] * 2]


async def test_the_anthropic_sdk_reads_its_messages_stream(fake):
    async with (
        strict(anthropic.AsyncAnthropic, fake) as client,
        client.messages.stream(model=fake.name, messages=ASK, max_tokens=9) as stream,
    ):
        thinking, text, *calls = (await stream.get_final_message()).content
    assert (thinking.thinking, text.text) == (STEP.thought, "Looking.")
    assert [call.input for call in calls] == [{"q": "naïve"}, {}]


def use(id="a", name="search"):
    return {"type": "tool_use", "id": id, "name": name, "input": {}}


def result(id="a"):
    return {"type": "tool_result", "tool_use_id": id, "content": "found"}


TEXT = {"type": "text", "text": "hi"}
FORGED = {"type": "thinking", "thinking": "hm", "signature": "forged"}


@pytest.mark.parametrize(
    ("turns", "rule"),
    [
        ([[TEXT], [use()], [TEXT]], "without results"),
        ([[TEXT], [use()], [TEXT, result()]], "without results"),
        ([[TEXT], [TEXT], [result()]], "does not follow"),
        ([[TEXT], [use()], [result()], [use()], [result()]], "not unique"),
        ([[TEXT], [use(name="a.b")], [result()]], "bad call name"),
        ([[TEXT | {"text": " "}]], "blank"),
        ([[TEXT | {"cache_control": {"type": "ephemeral"}}] * 5], "breakpoints"),
        ([[TEXT], [FORGED, TEXT], [TEXT]], "signature"),
    ],
)
async def test_a_broken_rule_is_a_400_and_a_violation(fake, turns, rule):
    messages = [{"role": ("user", "assistant")[n % 2], "content": turn} for n, turn in enumerate(turns)]
    body = {"model": fake.name, "stream": True, "max_tokens": 9, "messages": messages}
    async with aiohttp.request(
        "POST", f"{fake.url}/v1/messages", json=body, headers={"x-api-key": fake.key}
    ) as response:
        assert response.status == 400
    assert rule in fake.violations[0]
    assert not fake.requests
