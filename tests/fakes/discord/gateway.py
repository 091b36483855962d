"""The WebSocket side: heartbeats, sessions, and replay on resume."""

import asyncio
import json
from collections import deque

from aiohttp import WSMsgType, web

DISPATCH, HEARTBEAT, IDENTIFY, RESUME, INVALID_SESSION, HELLO, HEARTBEAT_ACK = 0, 1, 2, 6, 9, 10, 11
MESSAGE_CONTENT = 1 << 15
SERVER_EVENTS = ("GUILD_CREATE", "GUILD_UPDATE", "GUILD_DELETE")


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
    def __init__(self, id, shard):
        self.id, self.shard = id, shard
        self.socket = None
        self.sequence = 0
        self.recent = deque(maxlen=5000)

    def emit(self, event, data):
        self.sequence += 1
        frame = json.dumps({"op": DISPATCH, "t": event, "s": self.sequence, "d": data})
        self.recent.append((self.sequence, frame))
        if self.socket:
            self.socket.send_frame(frame)


class Gateway:
    """Every session of a shard gets all of that shard's events."""

    def __init__(self, fake):
        self.fake = fake
        self.sessions = []
        self.identifies = 0
        self.shards = 1
        """With more, a session must name its own."""

    @property
    def session(self):
        """The newest. Setting it to None forgets them all, so that none can be resumed."""
        return self.sessions[-1] if self.sessions else None

    @session.setter
    def session(self, _):
        for session in self.sessions:
            session.id = None

    def advice(self):
        limit = {"total": 1000, "remaining": 1000, "reset_after": 0, "max_concurrency": 16}
        return {"url": self.fake.gateway_url, "shards": self.shards, "session_start_limit": limit}

    def shard_of(self, server):
        return (int(server or 0) >> 22) % self.shards

    def emit(self, event, data):
        server = data["id"] if event in SERVER_EVENTS else data.get("guild_id")
        for session in self.sessions:
            if session.id and session.shard == self.shard_of(server):
                session.emit(event, data)

    def close(self, code):
        for socket in self._detach_all():
            socket.close(code)

    def go_silent(self):
        for socket in self._detach_all():
            socket.silent = True

    def _detach_all(self):
        sockets = [session.socket for session in self.sessions if session.socket]
        for session in self.sessions:
            self._attach(session, None)
        return sockets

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
            for session in self.sessions:
                if session.socket is socket:
                    self._attach(session, None)
            if not ws.closed:
                writer.cancel()
        socket.close(1000)
        await asyncio.wait([writer])
        return ws

    def _attach(self, session, socket):
        session.socket = socket
        self.fake.online = any(session.socket for session in self.sessions)
        self.fake.changed()

    def _receive(self, socket, frame):
        if frame["op"] == HEARTBEAT:
            socket.send(HEARTBEAT_ACK)
        elif frame["op"] in (IDENTIFY, RESUME) and frame["d"]["token"] != self.fake.token:
            socket.close(4004)
        elif frame["op"] == IDENTIFY:
            self._identify(socket, frame["d"]["intents"], *frame["d"].get("shard", (0, 1)))
        elif frame["op"] == RESUME:
            self._resume(socket, frame["d"]["session_id"], frame["d"]["seq"])

    def _identify(self, socket, intents, shard, shards):
        fake = self.fake
        self.identifies += 1
        if intents & MESSAGE_CONTENT and not fake.message_content:
            socket.close(4014)
            return
        if shards != self.shards:
            socket.close(4011 if shards == 1 else 4010)
            return
        session = Session(fake.snowflake(), shard)
        self.sessions = [old for old in self.sessions if old.socket or old.shard != shard] + [session]
        self._attach(session, socket)
        guilds = [guild for guild in fake.guilds.values() if self.shard_of(guild.id) == shard]
        ready = {
            "v": 10,
            "user": fake.bot.wire(),
            "guilds": [{"id": guild.id, "unavailable": True} for guild in guilds],
            "application": {"id": fake.bot_id, "flags": 0},
            "session_id": session.id,
            "resume_gateway_url": fake.gateway_url,
            "shard": [shard, shards],
        }
        session.emit("READY", ready)
        for guild in guilds:
            session.emit("GUILD_CREATE", guild.wire())

    def _resume(self, socket, id, sequence):
        session = next((session for session in self.sessions if session.id == id), None)
        if not session or session.recent[0][0] > sequence + 1:
            socket.send(INVALID_SESSION, False)
            return
        self._attach(session, socket)
        for number, frame in session.recent:
            if number > sequence:
                socket.send_frame(frame)
        session.emit("RESUMED", {})
