"""Reads a file from a platform's file server."""

from collections.abc import AsyncIterator

import aiohttp

from bot.domain.channel import NoDownload, TryLater, Unavailable

TIMEOUT = aiohttp.ClientTimeout(connect=30, sock_read=30)
_CHUNK = 1 << 16
_RETRY_SECONDS = 5


def chunks(response: aiohttp.ClientResponse, *, is_sign_in: bool) -> AsyncIterator[bytes]:
    """`is_sign_in` says that the body is a web page in place of the file, whatever the status."""
    if response.status == 429:
        raise TryLater(float(response.headers.get("Retry-After", _RETRY_SECONDS)))
    if response.status >= 500:
        # Not `raise_for_status`, whose error holds the request's token or signed URL.
        raise ConnectionError(f"The file server answered {response.status}")
    if response.status in (404, 410):
        raise NoDownload(Unavailable.GONE)
    if response.status != 200 or is_sign_in:
        raise NoDownload(Unavailable.SIGN_IN)
    return response.content.iter_chunked(_CHUNK)
