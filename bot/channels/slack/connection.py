"""One Socket Mode connection, from its greeting to its end."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import WSMessage
from slack_bolt.async_app import AsyncApp, AsyncBoltRequest
from slack_sdk.socket_mode.aiohttp import SocketModeClient

from bot.channels.slack.api import Json
from bot.domain.errors import SetupError

log = logging.getLogger(__name__)

GOODBYE_SECONDS = 1
"""A dead socket never answers a close."""

# The SDK logs socket URLs, which hold a ticket, and a traceback for every failed attempt.
_sdk_log = logging.getLogger(f"{__name__}.sdk")
_sdk_log.setLevel(logging.CRITICAL)


class Connection(SocketModeClient):
    """The SDK's client, made to end instead of reconnecting.

    By itself it retries at a fixed pace, even with a revoked token, and tells nobody of the gap.
    """

    def __init__(
        self,
        app: AsyncApp,
        on_event: Callable[[Json, Json], Awaitable[None]],
        url: str,
        ping_seconds: float,
        on_hello: Callable[[], None],
        on_end: Callable[[], None],
    ) -> None:
        super().__init__(app_token="", logger=_sdk_log, web_client=app.client, ping_interval=ping_seconds)
        self.wss_uri = url
        self._app = app
        self._on_event = on_event
        self._on_hello = on_hello
        self._on_end = on_end
        self._greeted = asyncio.Event()
        self._ended = asyncio.Event()
        self._reason = ""
        self.on_error_listeners.append(self._failed)

    async def serve(self) -> None:
        """Return when a new connection is needed."""
        try:
            async with asyncio.timeout(max(self.ping_interval, 2)):
                await self.connect()  # type: ignore[no-untyped-call]
                await self._greeted.wait()
            await self._ended.wait()
        finally:
            if self._greeted.is_set():
                self._on_end()
            await self._leave()
        if self._reason == "link_disabled":
            raise SetupError(
                "Socket Mode is off for the Slack app. Turn it on under Socket Mode at https://api.slack.com/apps."
            )

    async def connect_to_new_endpoint(self, force: bool = False) -> None:
        """The SDK calls this when the socket is closed or stale."""
        self._ended.set()

    async def run_message_listeners(self, message: Json, raw_message: str) -> None:
        match message:
            case {"envelope_id": id, "payload": payload}:
                await self._dispatch(id, payload)
            case {"type": "hello"} if not self.closed:
                self._greet(message.get("num_connections", 1))
            case {"type": "disconnect"}:
                self._reason = message.get("reason", "")
                self._ended.set()

    async def _dispatch(self, envelope_id: str, payload: Json) -> None:
        if await self._handled(payload):
            try:
                await self.send_socket_mode_response({"envelope_id": envelope_id})
            except ConnectionError:
                self._ended.set()

    async def _handled(self, payload: Json) -> bool:
        """Events go round Bolt: they have one listener, and its dispatch costs more than storing them."""
        if payload.get("type") == "event_callback":
            try:
                await self._on_event(payload["event"], payload)
            except Exception:
                log.exception("A Slack event was not taken in, and is left for Slack to send again")
                return False
            return True
        response = await self._app.async_dispatch(AsyncBoltRequest(mode="socket_mode", body=payload))
        # Unhandled requests (404) are acknowledged too: Slack disables an app that fails too many.
        return response.status < 500

    def _greet(self, connections: int) -> None:
        if connections > 1:
            log.warning(
                "Slack splits this app's events over %d sockets. Is another copy running?", connections
            )
        self._on_hello()
        self._greeted.set()

    async def _leave(self) -> None:
        self.closed = True
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(GOODBYE_SECONDS):
                    await self.disconnect()  # type: ignore[no-untyped-call]
        finally:
            await self.close()  # type: ignore[no-untyped-call]

    async def _failed(self, message: WSMessage) -> None:
        self._ended.set()
