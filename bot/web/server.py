"""uvicorn, inside the engine's event loop."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext

import uvicorn

from bot.config.http import HttpSettings
from bot.config.values import host_and_port
from bot.conversations.remote.following import CLOSING
from bot.conversations.services import Services
from bot.domain.errors import SetupError
from bot.store.signals import Notice
from bot.web import routes

GOODBYE_SECONDS = 1


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """They are the process's, which drains the engine first."""
        return nullcontext()


def _listen(address: str) -> socket.socket:
    host, port = host_and_port(address)
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "the host is not known"
        raise SetupError(f"Cannot listen on {address}: {cause}. Change listen under [http].") from None


@asynccontextmanager
async def serving(services: Services, settings: HttpSettings) -> AsyncIterator[None]:
    config = uvicorn.Config(
        routes.build(services, settings),
        log_config=None,
        log_level="error",
        access_log=False,  # A URL may hold a one-time link.
        lifespan="off",
        ws="none",
        server_header=False,
        headers=[("X-Content-Type-Options", "nosniff")],
        timeout_graceful_shutdown=2 * GOODBYE_SECONDS,
    )
    server = _Server(config)
    with _listen(settings.listen) as listener:
        # Connections inherit it. Without it, each body waits 40 ms for its headers to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        task = asyncio.create_task(server.serve([listener]), name="http")
        try:
            yield
        finally:
            services.hear(Notice(CLOSING))
            server.should_exit = True
            await asyncio.wait([task], timeout=GOODBYE_SECONDS)
            for stalled in list(server.server_state.connections):
                stalled.transport.abort()
            await task
