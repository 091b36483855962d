"""All three APIs against a real llama.cpp server. Opt-in: docs/models.md has the commands."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading

import pytest

from bot.config.settings import ModelSettings
from bot.domain.errors import SetupError
from bot.domain.messages import Finish, Image, Outcome, Reply, ToolCall, ToolResult, UserText
from bot.domain.model import Fault, ModelRequest, ToolSpec
from bot.providers.build import build_model
from tests.documents.samples import picture
from tests.fakes import tracker
from tests.providers.talk import failure
from tests.stories.runners import InProcess
from tests.stories.world import opened

GGUF = os.environ.get("THREADHAND_TEST_GGUF")
KEY = "llama-test-key"
pytestmark = pytest.mark.skipif(not GGUF, reason="set THREADHAND_TEST_GGUF to a model file")

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = ToolSpec("weather", "Get the weather in a city.", CITY)


@pytest.fixture(scope="module")
def llama():
    assert shutil.which("llama-server"), "llama-server is not on PATH"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --api-key {KEY} --jinja --temp 0 -c 4096 -t 1 -np 1"
    command = ["llama-server", "-m", GGUF, *options.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            assert any("listening on" in line for line in server.stdout), "llama-server did not start"
            threading.Thread(target=server.stdout.read, name="llama-log", daemon=True).start()
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.fixture
async def connect(api, llama):
    models = []

    def connect(key=KEY, limit=60):
        settings = ModelSettings(
            api=api, name="smol", base_url=llama, api_key_env="KEY", max_output_tokens=limit
        )
        models.append(build_model(settings, {"KEY": key}))
        return models[-1]

    yield connect
    for model in models:
        await model.close()


def asking(city):
    """A model this small calls tools only after it has seen a few examples."""
    history = []
    for place, degrees in (("Oslo", 4), ("Lima", 19), ("Cairo", 31)):
        history += [
            UserText(f"What is the weather in {place}?"),
            Reply("", (ToolCall(f"call_{place}", "weather", json.dumps({"city": place})),)),
            ToolResult(f"call_{place}", "weather", f"{degrees} degrees", Outcome.DONE),
            Reply(f"It is {degrees} degrees in {place}."),
        ]
    return [*history, UserText(f"What is the weather in {city}?")]


def request(messages):
    return ModelRequest("Use tools to answer.", messages, [WEATHER])


async def test_a_turn_with_a_tool_call(connect):
    model, history = connect(), asking("Paris")
    await model.check()

    first = await model.complete(request(history))
    [call] = first.calls
    second = await model.complete(
        request([*history, first, ToolResult(call.id, call.name, "27 degrees", Outcome.DONE)])
    )

    assert (call.name, json.loads(call.arguments)) == ("weather", {"city": "Paris"})
    assert "27" in second.text
    assert second.usage.total > first.usage.total > first.usage.output > 0


async def test_a_turn_with_a_tool_call_through_the_engine(api, llama, tmp_path):
    async with opened(tmp_path, [sys.executable, tracker.__file__], InProcess, ["slack"], api) as world:
        await world.start()
        team = world.teams["slack"]
        talk = team.thread()
        for word in ("printer", "billing", "search box"):  # The examples come from the fake model.
            await talk.exchange(team.ann, f"Search for {word}", talk.search(word), f"I found {word}.")
        await team.settled()
        examples = len(world.model.requests)
        world.env["KEY"] = KEY
        await world.restart(model={"base_url": llama, "api_key_env": "KEY", "max_output_tokens": 80})

        await talk.ask(team.ann, "Search for login")

        await team.fake.until(lambda: len(talk.texts) > 3, timeout=100)
        await team.settled()
        assert talk.ran[3:] == ["search login"]
        assert "login" in talk.texts[3]
        assert len(world.model.requests) == examples


async def test_a_call_cut_at_the_token_limit_cannot_run(connect):
    reply = await connect(limit=20).complete(request(asking("Paris")))
    assert (reply.finish, reply.calls) == (Finish.CUT, ())


async def test_a_prompt_beyond_the_window(connect):
    assert (await failure(connect(), UserText("word " * 5000))).fault is Fault.TOO_LONG


async def test_a_text_only_model_answers_a_message_with_a_picture(connect, tmp_path):
    (path := tmp_path / "red.png").write_bytes(picture())
    asked = UserText("What is this?", (Image(str(path), "image/png"),))
    assert (await connect(limit=16).complete(ModelRequest("", [asked]))).text


async def test_a_bad_key(connect):
    with pytest.raises(SetupError, match="was refused"):
        await connect(key="wrong").check()
