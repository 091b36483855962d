"""The Web API, with its failures sorted into try later, refused and unknown."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from bot.domain.channel import Refused, TryLater

Json = dict[str, Any]
Call = Callable[..., Awaitable[AsyncSlackResponse]]

TIMEOUT_SECONDS = 30
DEFAULT_RETRY_SECONDS = 30
_SLACK_URL = re.compile(r"https://(?:[a-z0-9-]+\.)*slack(?:-gov|-files|-edge)?\.com/")
_MAY_HAVE_ACTED = {"internal_error", "fatal_error", "service_unavailable", "request_timeout"}
_BAD_TOKEN = {"invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired"}


class BadToken(TryLater):
    """Not a refusal, so that what is waiting to be sent still goes out once the token is replaced."""

    def __init__(self, code: str) -> None:
        super().__init__(60)
        self.code = code


class Api:
    def __init__(self, token: str, url: str) -> None:
        # The SDK's default handler resends after a dropped connection, which can post twice.
        self.client = AsyncWebClient(token, base_url=url, timeout=TIMEOUT_SECONDS, retry_handlers=[])
        self._not_before: dict[str, float] = {}

    @asynccontextmanager
    async def pooled(self) -> AsyncIterator[None]:
        """Share connections between calls. Outside this, the SDK opens one for each."""
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)) as session:
            self.client.session = session
            yield

    def is_slack(self, url: str) -> bool:
        """Whether a URL from a payload may be asked, and be shown the token."""
        api = urlsplit(self.client.base_url)
        return bool(_SLACK_URL.match(url)) or url.startswith(f"{api.scheme}://{api.netloc}/")

    async def call(self, method: str, **arguments: Any) -> AsyncSlackResponse:
        with self._limited(f"{method} {arguments['channel']}" if method == "chat.postMessage" else method):
            # Blocks need JSON, which the reading methods do not accept.
            if method.startswith(("chat.", "views.", "agents.")):
                return await self.client.api_call(method, json=arguments)
            return await self.client.api_call(method, params=arguments)

    async def call_patiently(self, patience: float, method: str, **arguments: Any) -> AsyncSlackResponse:
        """Wait out rate limits, for up to `patience` seconds in all."""
        deadline = time.monotonic() + patience
        while True:
            try:
                return await self.call(method, **arguments)
            except TryLater as later:
                if time.monotonic() + later.seconds > deadline:
                    raise
                await asyncio.sleep(later.seconds)

    async def upload(self, **arguments: Any) -> None:
        with self._limited("files"):
            await self.client.files_upload_v2(**arguments)

    @contextmanager
    def _limited(self, limit: str) -> Iterator[None]:
        if (seconds := self._not_before.get(limit, 0) - time.monotonic()) > 0:
            raise TryLater(seconds)
        try:
            yield
        except SlackApiError as error:
            outcome = _outcome(error.response)
            if outcome is None:
                raise
            if type(outcome) is TryLater:
                until = time.monotonic() + outcome.seconds
                self._not_before[limit] = max(until, self._not_before.get(limit, 0))
            raise outcome from None


def _outcome(response: object) -> TryLater | Refused | None:
    """None when Slack may have acted."""
    if not isinstance(response, AsyncSlackResponse):
        return None
    code = response.data.get("error") if isinstance(response.data, dict) else None
    if response.status_code == 429 or code in ("ratelimited", "rate_limited"):
        return TryLater(float(response.headers.get("Retry-After", DEFAULT_RETRY_SECONDS)))
    if response.status_code >= 500 or code is None or code in _MAY_HAVE_ACTED:
        return None
    return BadToken(code) if code in _BAD_TOKEN else Refused(code)


async def pages(call: Call, method: str, field: str, **arguments: Any) -> AsyncIterator[list[Any]]:
    while True:
        response = await call(method, **arguments)
        yield response[field]
        metadata: Json = response.get("response_metadata", {})
        if not metadata.get("next_cursor"):
            return
        arguments["cursor"] = metadata["next_cursor"]


async def collect(call: Call, method: str, field: str, **arguments: Any) -> list[Any]:
    return [item async for page in pages(call, method, field, **arguments) for item in page]


@contextmanager
def accepting(*codes: str) -> Iterator[None]:
    """Treat these refusals as success."""
    try:
        yield
    except Refused as refused:
        if str(refused) not in codes:
            raise
