"""The WebSocket side: heartbeats, sessions, and replay on resume."""

import asyncio
import json
from collections import deque

from aiohttp import WSMsgType, web

DISPATCH, HEARTBEAT, IDENTIFY, RESUME, INVALID_SESSION, HELLO, HEARTBEAT_ACK = 0, 1, 2, 6, 9, 10, 11
MESSAGE_CONTENT = 1 << 15


class Socket:
    """Sends through a queue, so that plain functions can emit events in order."""

    def __init__(self, ws):
        self.ws = ws
        self.silent = False
        self._outgoing = asyncio.Queue()

    def send(self, op, data=None, **more):
        self.send_frame(json.dumps({"op": op, "d": data, **more}))

    def send_frame(self, frame):
        if not self.silent:
            self._outgoing.put_nowait(frame)

    def close(self, code):
        self._outgoing.put_nowait(code)

    async def write(self):
        try:
            while isinstance(frame := await self._outgoing.get(), str):
                await self.ws.send_str(frame)
            await self.ws.close(code=frame)
        except ConnectionError:
            pass


class Session:
    def __init__(self, id):
        self.id = id
        self.sequence = 0
        self.recent = deque(maxlen=5000)


class Gateway:
    def __init__(self, fake):
        self.fake = fake
        self.socket = None
        self.session = None
        self.identifies = 0

    def emit(self, event, data):
        if session := self.session:
            session.sequence += 1
            frame = json.dumps({"op": DISPATCH, "t": event, "s": session.sequence, "d": data})
            session.recent.append((session.sequence, frame))
            if self.socket:
                self.socket.send_frame(frame)

    def close(self, code):
        if socket := self.socket:
            self._attach(None)
            socket.close(code)

    def go_silent(self):
        if self.socket:
            self.socket.silent = True
            self._attach(None)

    async def serve(self, request):
        self.fake.calls["connect"] += 1
        self.fake.changed()
        if self.fake.faults["connect"]:
            self.fake.faults["connect"].popleft()
            return web.Response(status=503)
        ws = web.WebSocketResponse(compress=False, timeout=1)
        await ws.prepare(request)
        socket = Socket(ws)
        writer = asyncio.create_task(socket.write(), name="fake discord socket")
        socket.send(HELLO, {"heartbeat_interval": int(self.fake.heartbeat * 1000)})
        try:
            async for frame in ws:
                if frame.type is WSMsgType.TEXT and not socket.silent:
                    self._receive(socket, json.loads(frame.data))
        finally:
            if self.socket is socket:
                self._attach(None)
            if not ws.closed:
                writer.cancel()
        socket.close(1000)
        await asyncio.wait([writer])
        return ws

    def _attach(self, socket):
        self.socket = socket
        self.fake.online = socket is not None
        self.fake.changed()

    def _receive(self, socket, frame):
        if frame["op"] == HEARTBEAT:
            socket.send(HEARTBEAT_ACK)
        elif frame["op"] in (IDENTIFY, RESUME) and frame["d"]["token"] != self.fake.token:
            socket.close(4004)
        elif frame["op"] == IDENTIFY:
            self._identify(socket, frame["d"]["intents"])
        elif frame["op"] == RESUME:
            self._resume(socket, frame["d"]["session_id"], frame["d"]["seq"])

    def _identify(self, socket, intents):
        fake = self.fake
        self.identifies += 1
        if intents & MESSAGE_CONTENT and not fake.message_content:
            socket.close(4014)
            return
        self.session = Session(fake.snowflake())
        self._attach(socket)
        ready = {
            "v": 10,
            "user": fake.bot.wire(),
            "guilds": [{"id": id, "unavailable": True} for id in fake.guilds],
            "application": {"id": fake.bot_id, "flags": 0},
            "session_id": self.session.id,
            "resume_gateway_url": fake.gateway_url,
        }
        self.emit("READY", ready)
        for guild in fake.guilds.values():
            self.emit("GUILD_CREATE", guild.wire())

    def _resume(self, socket, id, sequence):
        session = self.session
        if not session or session.id != id or session.recent[0][0] > sequence + 1:
            socket.send(INVALID_SESSION, False)
            return
        self._attach(socket)
        for number, frame in session.recent:
            if number > sequence:
                socket.send_frame(frame)
        self.emit("RESUMED", {})
