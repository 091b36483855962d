"""A server over streamable HTTP."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any, cast

import httpx2
from mcp.client.streamable_http import streamable_http_client

from bot.config.environment import Target
from bot.tools.mcp.calls import CURRENT
from bot.tools.mcp.link import MOST_BYTES, Link

# Each call has a timeout of its own, and a stream of notifications may be silent for days.
_TIMEOUT = httpx2.Timeout(10, read=None)
tls = cache(httpx2.create_ssl_context)
"""The trusted certificates, which are too slow to load for every client."""


@asynccontextmanager
async def transport(target: Target, link: Link, auth: httpx2.Auth | None) -> AsyncIterator[Any]:
    async def watch(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            (CURRENT.get() or link).status = response.status_code
        events = response.headers.get("content-type", "").lower().startswith("text/event-stream")
        response.stream = _Bounded(cast(httpx2.AsyncByteStream, response.stream), by_line=events)

    # Uncompressed, so that the bytes counted are the bytes held.
    headers = {"Accept-Encoding": "identity", **target.headers}
    async with (
        httpx2.AsyncClient(
            headers=headers,
            auth=auth,
            verify=tls(),
            timeout=_TIMEOUT,
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
            event_hooks={"response": [watch]},
        ) as client,
        streamable_http_client(
            target.url, http_client=client, max_sse_event_size=2 * MOST_BYTES, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


class TooLarge(httpx2.RequestError):
    """As a `RequestError`, the SDK makes it the cause of that one call's failure."""


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, *, by_line: bool) -> None:
        self._stream, self._by_line = stream, by_line

    async def __aiter__(self) -> AsyncIterator[bytes]:
        length = 0
        async for chunk in self._stream:
            length = 0 if self._by_line and b"\n" in chunk else length + len(chunk)
            if length > MOST_BYTES:
                raise TooLarge("The answer is too large")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
