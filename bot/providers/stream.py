"""Reads server-sent events straight from bytes. The SDKs' typed streams cost several times as much."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing, suppress

import httpx2
from pydantic_core import from_json

from bot.providers.api import Reader

_GOODBYE_SECONDS = 0.25


async def read_events(
    response: httpx2.Response, reader: Reader, on_text: Callable[[Sequence[str]], None] | None
) -> None:
    """Feed the reader until the last event or the end of the body. Each event is one line of JSON."""
    rest, shown = b"", 0
    async with aclosing(response.aiter_bytes()) as chunks:
        async for chunk in chunks:
            *lines, rest = (rest + chunk).split(b"\n")
            ended = _feed(lines, reader)
            if on_text and len(reader.pieces) > shown:
                shown = len(reader.pieces)
                on_text(reader.pieces)
            if ended:
                await _drain(chunks)
                return
    _feed([rest], reader)


def _feed(lines: list[bytes], reader: Reader) -> bool:
    for line in lines:
        if line.startswith(b"data:"):
            data = line[5:].strip()
            if data == b"[DONE]" or (data and reader.feed(from_json(data))):
                return True
    return False


async def _drain(chunks: AsyncIterator[bytes]) -> None:
    """Only a body that is read to its end frees its connection for reuse. The reply is whole either way."""
    with suppress(TimeoutError, httpx2.RequestError):
        async with asyncio.timeout(_GOODBYE_SECONDS):
            async for _ in chunks:
                pass
