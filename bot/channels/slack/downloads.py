"""The content of a file, fetched by its id."""

from collections.abc import AsyncIterator
from urllib.parse import urljoin

import aiohttp

from bot.channels.downloads import TIMEOUT, chunks
from bot.channels.slack.api import Api, Json
from bot.domain.channel import NoDownload, Refused, Unavailable

PATIENCE_SECONDS = 10
REDIRECTS = 4


async def download(api: Api, id: str) -> AsyncIterator[bytes]:
    file = await _describe(api, id)
    url = file.get("url_private_download") or file.get("url_private", "")
    headers = {"Authorization": f"Bearer {api.client.token}"}
    async with aiohttp.ClientSession(timeout=TIMEOUT, headers=headers, proxy=api.client.proxy) as session:
        for _ in range(REDIRECTS):
            if not api.is_slack(url):
                raise NoDownload(Unavailable.ELSEWHERE)
            async with session.get(url, allow_redirects=False) as response:
                if response.status // 100 == 3:
                    url = urljoin(url, response.headers.get("Location", ""))
                    if not api.is_slack(url):  # To a company's own sign-in.
                        break
                    continue
                async for chunk in chunks(response, is_sign_in=_is_sign_in(response, file)):
                    yield chunk
                return
    raise NoDownload(Unavailable.SIGN_IN)


async def _describe(api: Api, id: str) -> Json:
    try:
        file: Json = (await api.call_patiently(PATIENCE_SECONDS, "files.info", file=id))["file"]
    except Refused as refused:
        gone = str(refused) in ("file_not_found", "file_deleted")
        raise NoDownload(Unavailable.GONE if gone else Unavailable.SIGN_IN) from None
    if file.get("mode") in ("tombstone", "hidden_by_limit"):
        raise NoDownload(Unavailable.GONE)
    if file.get("is_external"):
        raise NoDownload(Unavailable.ELSEWHERE)
    if file.get("file_access") == "access_denied":
        raise NoDownload(Unavailable.SIGN_IN)
    return file


def _is_sign_in(response: aiohttp.ClientResponse, file: Json) -> bool:
    """Slack serves that page with status 200. An uploaded page comes as an attachment, or at its own size."""
    attached = response.headers.get("Content-Disposition", "").startswith("attachment")
    return (
        response.content_type == "text/html"
        and not attached
        and response.content_length != file.get("size", -1)
    )
