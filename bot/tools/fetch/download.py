"""One GET and its redirects, into a file. It sends no cookie or credential, and uses no proxy."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import aiohttp
from aiohttp.abc import AbstractResolver
from yarl import URL

from bot.config.fetch import FetchSettings
from bot.domain.tools import ToolFailed
from bot.tools.fetch.addresses import Guard

MOST_REDIRECTS = 5
NOT_PUBLIC = "Refused: it leads to a private or local address. Only public sites can be fetched here."
_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; Threadhand)",
    "Accept": "text/html, text/*;q=0.9, */*;q=0.8",
    "Accept-Encoding": "gzip, deflate",
}


@dataclass(frozen=True, slots=True)
class Downloaded:
    url: URL
    """After redirects."""
    status: int
    media_type: str
    charset: str | None


@dataclass(frozen=True, slots=True)
class NotFollowed:
    target: URL


def web_url(text: str, base: URL | None = None) -> URL:
    """The one parse that both the allowlist and the request go by."""
    try:
        url = base.join(URL(text)) if base else URL(text.strip())
        valid = url.scheme in ("http", "https") and url.host and url.port
    except ValueError:
        valid = False
    if not valid:
        raise ToolFailed("Only whole http:// and https:// URLs can be fetched.")
    if url.user is not None or url.password is not None:
        raise ToolFailed("A URL with a user name or password cannot be fetched.")
    return url.with_fragment(None)


async def download(
    url: URL,
    file: Path,
    settings: FetchSettings,
    guard: Guard,
    follows: Callable[[URL], bool] = lambda target: True,
    resolver: AbstractResolver | None = None,
) -> Downloaded | NotFollowed:
    """Raises `ToolFailed`."""
    connector = aiohttp.TCPConnector(resolver=resolver, socket_factory=guard.open_socket)
    session = aiohttp.ClientSession(
        connector=connector,
        headers=_HEADERS,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
        trust_env=False,
    )
    try:
        async with session, asyncio.timeout(settings.timeout_seconds):
            for _ in range(MOST_REDIRECTS + 1):
                async with session.get(url, allow_redirects=False) as response:
                    if response.status not in (301, 302, 303, 307, 308) or "Location" not in response.headers:
                        await _save(response, file, settings.max_megabytes)
                        return Downloaded(url, response.status, response.content_type, response.charset)
                    url = web_url(response.headers["Location"], url)
                if not follows(url):
                    return NotFollowed(url)
    except TimeoutError:
        raise ToolFailed(f"The page did not arrive within {settings.timeout_seconds:g} s.") from None
    except (aiohttp.ClientError, ValueError) as error:
        raise ToolFailed(_cause(error, guard)) from None
    raise ToolFailed(f"It redirects more than {MOST_REDIRECTS} times.")


async def _save(response: aiohttp.ClientResponse, file: Path, megabytes: float) -> None:
    """aiohttp unpacks only as much as is read, so the limit holds for a compressed body too."""
    most = megabytes * 2**20
    too_big = ToolFailed(f"It is larger than {megabytes:g} MB, so it was not read.")
    if (response.content_length or 0) > most:
        raise too_big
    with file.open("wb") as out:
        async for chunk in response.content.iter_chunked(2**16):
            if out.tell() + len(chunk) > most:
                raise too_big
            out.write(chunk)


def _cause(error: Exception, guard: Guard) -> str:
    match error:
        case aiohttp.ClientConnectorDNSError():
            return "No host of that name was found."
        case aiohttp.ClientSSLError():
            return "The site's certificate or encryption is not valid."
        case aiohttp.ClientConnectorError():
            return NOT_PUBLIC if guard.refused else "The host could not be reached."
        case ValueError():
            return "The URL's host is not valid."
    return "The site's answer was cut off or malformed."
