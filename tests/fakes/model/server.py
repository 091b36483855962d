import asyncio
import inspect
import itertools
import time
import traceback
from collections import deque
from functools import partial

from aiohttp import web
from pydantic_core import from_json

from tests.fakes.base import Server
from tests.fakes.model import chat, messages, responses
from tests.fakes.model.steps import Cut, Paced, Raw, Say, Stall, Status, StreamError
from tests.fakes.model.wire import Invalid, Seen, Turn, check_history, data, require, sign

APIS = {"openai-chat": chat, "openai-responses": responses, "anthropic": messages}
PROBE = "Connection check: answer OK."
STREAM = {"Content-Type": "text/event-stream"}


class FakeModel(Server):
    """Serves all three APIs. `api` only chooses the one that `config` and `env` point at.

    A request over `window` tokens enters `requests` and gets the API's error, without using up the script.
    With `trickle`, each event is its own write; otherwise a stream's events leave together.
    """

    def __init__(self, api="openai-chat", window=None, trickle=False):
        super().__init__()
        self.api, self.window, self.trickle = api, window, trickle
        self.name = "fake-model"
        self.models = [self.name, "fake-fallback"]
        self.listed = self.models
        """What /v1/models shows, or None for a server without that route."""
        self.key = "sk-fake-model-key"
        """None for a server that takes any key."""
        self.probe = Say("OK")
        """The step for preflight probes."""
        self.requests = []
        self.peers = set()
        """One address for each connection that has carried a request."""
        self.respond = lambda seen: Say("ok")
        self._script = deque()
        self._ids = itertools.count(1)
        self.app.router.add_get("/v1/models", self._list)
        for wire in APIS.values():
            self.app.router.add_post(wire.PATH, partial(self._serve, wire))

    async def __aenter__(self):
        await super().__aenter__()
        # Without this, aiohttp does not tell a waiting handler that its client has gone.
        self._runner.server.handler_cancellation = True
        return self

    price = "price = { input = 1, output = 5 }\n"

    @property
    def config(self):
        return f'[model]\napi = "{self.api}"\nname = "{self.name}"\nbase_url = "{self.url}/v1"\n{self.price}'

    @property
    def env(self):
        return {APIS[self.api].KEY_ENV: self.key}

    def script(self, *steps):
        self._script.extend(steps)

    def length(self, step):
        """How many events the step streams."""
        seen = Seen(self.name, "", [], [], {"stream_options": {"include_usage": True}}, 0)
        return len(self._events(APIS[self.api], step, seen))

    def describe(self):
        asked = [seen.last[-200:] for seen in self.requests[-10:]]
        return f"{len(self.requests)} model requests, ending {asked}; {self._script=} {self.violations=}"

    def _admits(self, request):
        sent = request.headers.get("x-api-key") or request.headers.get("Authorization", "")
        return self.key in (None, sent.removeprefix("Bearer "))

    async def _list(self, request):
        """Public, as on OpenRouter and llama.cpp."""
        if self.listed is None:
            raise web.HTTPNotFound
        return web.json_response({"object": "list", "data": [{"id": name} for name in self.listed]})

    async def _serve(self, wire, request):
        at = time.perf_counter()
        raw = await request.read()
        if not self._admits(request):
            sent = request.headers.get("Authorization")
            return web.json_response(wire.error(401, f"Incorrect API key provided: {sent}"), status=401)
        try:
            seen = self._read(wire, raw, at)
        except (Invalid, LookupError, TypeError, ValueError) as broken:
            self.violations.append(f"{wire.PATH}: {broken!r}")
            self.changed()
            return web.json_response(wire.error(400, repr(broken)), status=400)
        if seen.model not in self.models:
            return web.json_response(wire.error(404, f"model: {seen.model}"), status=404)
        if seen.last == PROBE:
            return await self._perform(wire, self.probe, seen, request)
        seen.headers = request.headers
        self.requests.append(seen)
        self.peers.add(request.protocol.peername)
        self.changed()
        try:
            return await self._perform(wire, await self._next_step(wire, seen), seen, request)
        except (asyncio.CancelledError, ConnectionError):
            seen.closed = True
            self.changed()
            raise asyncio.CancelledError from None

    def _read(self, wire, raw, at):
        body = from_json(raw, allow_inf_nan=False)
        require(body.get("stream") is True, "this server only streams")
        system, tools, items = wire.read(body, self._secret(body["model"]))
        check_history(items)
        return Seen(body["model"], system, tools, items, body, at, wire.thinking(body))

    async def _next_step(self, wire, seen):
        if self.window and seen.tokens > self.window:
            status, body = wire.too_long(seen.tokens, self.window)
            return Raw(body) if status == 200 else Status(status, body=body)
        if self._script:
            return self._script.popleft()
        try:
            step = self.respond(seen)
            return await step if inspect.isawaitable(step) else step
        except Exception:  # A failed assertion in `respond` must fail its test, not pass for a 500.
            self.violations.append(traceback.format_exc())
            raise

    async def _perform(self, wire, step, seen, request):
        if isinstance(step, Status):
            headers = {} if step.retry_after is None else {"Retry-After": str(step.retry_after)}
            body = step.body or wire.error(step.code, "The request failed.")
            return web.json_response(body, status=step.code, headers=headers)
        if isinstance(step, Paced):
            return await self._pace(wire, step, seen, request)
        faulty = isinstance(step, Cut | Stall | StreamError)
        events = self._events(wire, step.step if faulty else step, seen)
        pause = min(step.after, len(events) - 1) if faulty else len(events)
        response = web.StreamResponse(headers=STREAM)
        await response.prepare(request)
        await self._write(wire, seen, response, events[:pause])
        match step:
            case Cut(clean=False):
                request.transport.close()
            case Stall(until=until):
                await (until or asyncio.Event()).wait()
                await self._write(wire, seen, response, events[pause:])
            case StreamError(code=code):
                await response.write(wire.stream_error(code))
        return response

    async def _pace(self, wire, step, seen, request):
        response = web.StreamResponse(headers=STREAM)
        await response.prepare(request)
        for event in self._events(wire, step.step, seen):
            is_text = wire.TEXT_MARK in event
            if step.until and seen.sent == step.after:
                await step.until.wait()
            if is_text and seen.sent:
                await asyncio.sleep(step.every)
            await self._write(wire, seen, response, [event])
            if is_text:
                self.changed()
        return response

    async def _write(self, wire, seen, response, events):
        for chunk in events if self.trickle else [b"".join(events)]:
            if texts := chunk.count(wire.TEXT_MARK):
                seen.sent += texts
                seen.last_token_at = time.monotonic()
                seen.first_token_at = seen.first_token_at or seen.last_token_at
            await response.write(chunk)
            if self.trickle:
                await asyncio.sleep(0)

    def _events(self, wire, step, seen):
        if isinstance(step, Raw):
            return [event if isinstance(event, bytes) else data(event) for event in step.events]
        answer, id = step.answer(), f"{self.port}x{next(self._ids)}"
        call_ids = [call.id or f"call_{id}x{n}" for n, call in enumerate(answer.calls)]
        signature = sign(self._secret(seen.model), answer.thought)
        turn = Turn(id, seen.model, answer, call_ids, signature, seen.tokens, cached=len(seen.system) // 4)
        return list(wire.events(turn, seen.body))

    def _secret(self, model):
        return f"{self.port}:{model}"
