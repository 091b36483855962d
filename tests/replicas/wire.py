"""What lies between a replica and PostgreSQL, for a test to cut or to make lossy."""

import asyncio
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

SOCKET = ".s.PGSQL.5432"
COMMIT = b"COMMIT\0"


class Wire:
    def __init__(self, server, url):
        self.url = url
        self.loses_notifications = False
        self.at_commit = None
        """Once: "lost" for one that never arrives, "unanswered" for one that does, "cut" to stall it."""
        self._server, self._flowing, self._tasks = server, asyncio.Event(), set()
        self._flowing.set()

    def cut(self):
        """Both ends go on waiting, as if the replica were frozen."""
        self._flowing.clear()

    def mend(self):
        self._flowing.set()

    async def serve(self, client, to_client):
        self._tasks.add(asyncio.current_task())
        with suppress(OSError):
            server, to_server = await asyncio.open_unix_connection(self._server / SOCKET)
            await asyncio.gather(self._up(client, to_server, to_client), self._down(server, to_client))
        to_client.close()

    async def _up(self, client, to_server, to_client):
        with suppress(OSError):
            while data := await client.read(1 << 16):
                fate = self.at_commit if COMMIT in data else None
                self.at_commit = None if fate else self.at_commit
                if fate == "cut":
                    self.cut()
                elif fate:
                    to_client.transport.abort()
                await self._flowing.wait()
                if fate != "lost":
                    to_server.write(data)
        to_server.close()

    async def _down(self, server, to_client):
        with suppress(OSError, asyncio.IncompleteReadError):
            while head := await server.readexactly(5):
                body = await server.readexactly(int.from_bytes(head[1:]) - 4)
                await self._flowing.wait()
                if not (to_client.is_closing() or (self.loses_notifications and head[:1] == b"A")):
                    to_client.write(head + body)
        to_client.close()

    async def close(self):
        self.mend()
        await asyncio.gather(*self._tasks)


@asynccontextmanager
async def wired(url):
    with TemporaryDirectory() as folder:
        address, _, server = url.partition("?host=")
        wire = Wire(Path(server), f"{address}?host={folder}")
        async with await asyncio.start_unix_server(wire.serve, Path(folder, SOCKET)):
            yield wire
            await wire.close()
