"""What the loopback servers share: a port, and a way to wait for something without sleeping."""

import asyncio

from aiohttp import web


class Watched:
    def __init__(self):
        self._watchers = set()

    def changed(self):
        for watcher in self._watchers:
            watcher.set()

    async def until(self, condition, timeout=20):
        """Wait until `condition()` is truthy, and return it."""
        watcher = asyncio.Event()
        self._watchers.add(watcher)
        try:
            async with asyncio.timeout(timeout):
                while not (found := condition()):
                    await watcher.wait()
                    watcher.clear()
                return found
        except TimeoutError:
            raise AssertionError(f"Waited {timeout} s in vain.\n{self.describe()}") from None
        finally:
            self._watchers.discard(watcher)

    def describe(self):
        return ""


class Server(Watched):
    """`violations` collects requests that the real service would reject; fixtures assert it is empty."""

    def __init__(self):
        super().__init__()
        self.app = web.Application(client_max_size=64 << 20)
        self.violations = []

    async def __aenter__(self):
        self._runner = web.AppRunner(self.app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.port = self._runner.addresses[0][1]
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    async def __aexit__(self, *exc):
        await self._runner.cleanup()
