"""Streamable HTTP, against the official SDK's server in both eras of the protocol."""

import asyncio
import socket
from contextlib import asynccontextmanager

import pytest
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import ElicitRequest, ElicitRequestFormParams, InputRequiredResult
from starlette.responses import Response, StreamingResponse

from bot.domain.errors import SetupError
from bot.domain.tools import ToolCutOff, ToolFailed
from tests.mcp_kit import Person, opened
from tests.stories.talk import eventually

ENV = {"TOKEN": "a-real-secret"}
FORM = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}


class Remote:
    def __init__(self, modern):
        self.modern, self.next_answer, self.port = modern, None, 0
        self.waiting, self.cancelled = asyncio.Event(), asyncio.Event()

    @property
    def settings(self):
        return {"url": f"http://127.0.0.1:{self.port}/mcp", "headers": {"Authorization": "Bearer ${TOKEN}"}}

    def _server(self):
        server = MCPServer("remote", log_level="CRITICAL")

        @server.tool()
        async def echo(text: str, times: int = 1):
            return text * times

        @server.tool()
        async def wait():
            self.waiting.set()
            try:
                await asyncio.Event().wait()
            finally:
                self.cancelled.set()

        @server.tool()
        async def ask(question: str, ctx: Context) -> str | InputRequiredResult:
            if not self.modern:
                return (await ctx.session.elicit_form(question, FORM, ctx.request_id)).content["name"]
            if ctx.input_responses:
                return ctx.input_responses["who"].content["name"]
            form = ElicitRequestFormParams(message=question, requested_schema=FORM)
            return InputRequiredResult(input_requests={"who": ElicitRequest(params=form)})

        @server.tool()
        async def grow(ctx: Context):
            server.add_tool(lambda: "new", name="grown")
            await (ctx.notify_tools_changed() if self.modern else ctx.session.send_tool_list_changed())

        return server

    @asynccontextmanager
    async def serving(self):
        inner = self._server().streamable_http_app()

        async def app(scope, receive, send):
            headers, answer = dict(scope.get("headers", ())), inner
            if scope["type"] != "http":
                pass
            elif headers.get(b"authorization") != b"Bearer a-real-secret":
                answer = Response(status_code=401)
            elif not self.modern and headers.get(b"mcp-method") == b"server/discover":
                answer = Response(status_code=400)
            elif self.next_answer and headers.get(b"mcp-method", b"tools/call") == b"tools/call":
                answer = self.next_answer if scope["method"] == "POST" else inner
            await answer(scope, receive, send)

        with socket.create_server(("127.0.0.1", self.port)) as listener:
            self.port = listener.getsockname()[1]
            server = uvicorn.Server(
                uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=0, ws="none")
            )
            server.config.load()
            server.lifespan = server.config.lifespan_class(server.config)
            await server.startup([listener])
            try:
                yield self
            finally:
                for connection in list(server.server_state.connections):
                    connection.transport.abort()
                await server.shutdown()


@pytest.fixture(params=[True, False], ids=["2026", "2025"])
def remote(request):
    return Remote(request.param)


@pytest.fixture
def start(remote, tmp_path):
    @asynccontextmanager
    async def start():
        async with remote.serving(), opened(tmp_path, ENV, remote=remote.settings) as tools:
            yield tools

    return start


async def test_calls_are_answered_and_cancelled_and_new_tools_appear(start, remote):
    async with start() as tools:
        assert len(await tools["remote.echo"].run({"text": "é", "times": 1_000_000})) == 1_000_000
        call = asyncio.create_task(tools["remote.wait"].run({}))
        await remote.waiting.wait()
        call.cancel()
        await remote.cancelled.wait()
        await tools["remote.grow"].run({})
        await eventually(lambda: "remote.grown" in tools)
        assert await tools["remote.grown"].run({}) == "new"


async def test_questions_asked_at_once_each_reach_their_own_speaker(start, tmp_path):
    people = [Person(tmp_path, number) for number in range(5)]
    async with start() as tools:
        calls = asyncio.gather(
            *(tools["remote.ask"].run({"question": f"q{n}"}, p) for n, p in enumerate(people))
        )
        for person in people:
            await person.thinking.wait()
        for number, person in enumerate(people):
            person.answers.put_nowait(f"a{number}")
        assert await calls == [f"a{n}" for n in range(5)]
    assert [person.asked[0][0][:2] for person in people] == [f"q{n}" for n in range(5)]


async def test_a_wrong_token_is_explained(remote, tmp_path):
    async with remote.serving():
        with pytest.raises(SetupError, match=r"refused access \(HTTP 401\). Check mcp.remote.headers"):
            async with opened(tmp_path, {"TOKEN": "wrong"}, remote={**remote.settings, "required": True}):
                pass


async def test_a_gateways_error_leaves_the_outcome_unknown_and_a_refusal_does_not(start, remote):
    async with start() as tools:
        remote.next_answer = Response(status_code=504)
        with pytest.raises(ToolCutOff, match="HTTP 504"):
            await tools["remote.echo"].run({"text": "a"})
        remote.next_answer = Response(status_code=429)
        with pytest.raises(ToolFailed, match="HTTP 429"):
            await tools["remote.echo"].run({"text": "a"})


@pytest.mark.parametrize("kind", ["application/json", "text/event-stream"])
async def test_an_endless_answer_is_cut_off(start, remote, kind):
    sent = []

    async def endless():
        while len(sent) < 100:
            sent.append(1)
            yield b"x" * 2**20
            await asyncio.sleep(0)

    async with start() as tools:
        remote.next_answer = StreamingResponse(endless(), media_type=kind)
        with pytest.raises(ToolCutOff, match="more than 8 MB"):
            await tools["remote.echo"].run({"text": "a"})
        remote.next_answer = None
        assert len(sent) < 50 and await tools["remote.echo"].run({"text": "a"}) == "a"


async def test_a_server_that_goes_away_and_comes_back(remote, tmp_path):
    async with remote.serving():
        pass
    async with opened(tmp_path, ENV, remote=remote.settings) as tools:
        assert "cannot be reached" in tools.health["mcp.remote"]()
        async with remote.serving():
            await eventually(lambda: tools)
            call = asyncio.create_task(tools["remote.wait"].run({}))
            await remote.waiting.wait()
        with pytest.raises(ToolCutOff, match="closed the connection"):
            await call
        async with remote.serving():
            await eventually(lambda: not tools.health["mcp.remote"]())
            assert await tools["remote.echo"].run({"text": "again"}) == "again"
        with pytest.raises(ToolFailed, match="Not run"):
            await tools["remote.echo"].run({"text": "nobody"})
        await eventually(tools.health["mcp.remote"])
