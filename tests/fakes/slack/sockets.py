"""Socket Mode: connections, envelopes, acknowledgements and retries."""

import asyncio
import contextlib
import json
import uuid

from aiohttp import WSMsgType, web

from tests.fakes.slack.workspace import APP

ACK_SECONDS = 3
RETRY_SECONDS = (0, 60, 300)


class Sockets:
    def __init__(self, slack):
        self._slack = slack
        self._tickets = set()
        self._timers = {}
        self._resends = set()
        self.current = None
        """The newest socket, unless it is closed or silent."""
        self.transport = None
        self.spread = False
        """Whether envelopes go to every open socket in turn, as they do to an app with several."""
        self._open = []
        self.silent = set()
        self.unacked = {}

    def new_url(self):
        self._tickets.add(ticket := str(uuid.uuid4()))
        return f"ws://127.0.0.1:{self._slack.port}/link/?ticket={ticket}&app_id={APP}"

    def use(self, socket):
        if socket is None and self.spread:
            self._open = [other for other in self._open if other is not self.current]
            socket = self._open[0] if self._open else None
        self.current = socket
        self._slack.online = socket is not None
        self._slack.changed()

    async def serve(self, request):
        if request.query.get("ticket") not in self._tickets:
            raise web.HTTPUnauthorized
        self._tickets.remove(request.query["ticket"])
        socket = web.WebSocketResponse(autoping=False, timeout=1)
        try:
            with contextlib.suppress(ConnectionError):
                await socket.prepare(request)
                hello = {"type": "hello", "num_connections": 1, "connection_info": {"app_id": APP}}
                await socket.send_json(hello)
                self.transport = request.transport
                self._open.append(socket)
                self.use(socket)
                await self._listen(socket)
        finally:
            self._open = [other for other in self._open if other is not socket]
            if self.current is socket:
                self.use(None)
        return socket

    async def _listen(self, socket):
        async for frame in socket:
            if frame.type is WSMsgType.PING and socket not in self.silent:
                self._slack.pings_answered += 1
                await socket.pong(frame.data)
            elif frame.type is WSMsgType.TEXT:
                id = json.loads(frame.data)["envelope_id"]
                self.unacked.pop(id, None)
                if timer := self._timers.pop(id, None):
                    timer.cancel()
            self._slack.changed()

    async def event(self, payload):
        if self.current is not None:
            await self._attempt(self.envelope("events_api", payload), 0)

    async def interact(self, type, payload):
        """Return whether the bot acknowledged it before its socket closed. Slack never retries these."""
        await self._slack.until(lambda: self.current)
        socket = await self._deliver(envelope := self.envelope(type, payload))
        id = envelope["envelope_id"]
        await self._slack.until(lambda: id not in self.unacked or not self._gets_events(socket))
        return id not in self.unacked

    def _gets_events(self, socket):
        return any(socket is other for other in (self._open if self.spread else [self.current]))

    async def _deliver(self, envelope):
        if self.spread and self._open:
            self._open.append(self._open.pop(0))
            self.current = self._open[-1]
        socket = self.current
        await self.send(envelope)
        return socket

    def envelope(self, type, payload):
        id = str(uuid.uuid4())
        envelope = {"envelope_id": id, "type": type, "payload": payload, "accepts_response_payload": False}
        self.unacked[id] = envelope
        return envelope

    async def send(self, frame):
        if self.current is not None:
            with contextlib.suppress(ConnectionError):
                await self.current.send_str(json.dumps(frame))

    async def _attempt(self, envelope, attempt):
        envelope.update(retry_attempt=attempt, retry_reason="timeout" if attempt else "")
        if attempt < len(RETRY_SECONDS):
            delay = ACK_SECONDS + RETRY_SECONDS[attempt] / self._slack.speed
            timer = asyncio.get_running_loop().call_later(delay, self._retry, envelope, attempt + 1)
            self._timers[envelope["envelope_id"]] = timer
        await self._deliver(envelope)

    def _retry(self, envelope, attempt):
        self._resends.add(task := asyncio.create_task(self._attempt(envelope, attempt)))
        task.add_done_callback(self._resends.discard)

    def stop(self):
        for pending in (*self._timers.values(), *self._resends):
            pending.cancel()
