"""A connection that carries one person's token, and lasts for one call. So none is ever shared."""

from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from contextlib import aclosing, asynccontextmanager, suppress
from typing import cast

import httpx2
from mcp.client.oauth import Challenge, OAuthError

from bot.config.secrets import MASK
from bot.tools.mcp.connection import Connection, connected
from bot.tools.mcp.failures import Broken
from bot.tools.mcp.oauth import Login, challenge_of

_SHORTEST = 8


@asynccontextmanager
async def connected_as(login: Login) -> AsyncIterator[Connection]:
    """Raises `OAuthError` or `Broken`."""
    try:
        async with connected(login.target, _Discreet(login)) as connection:
            yield connection
    except Broken as broken:
        if isinstance(broken.__cause__, OAuthError):
            raise broken.__cause__ from None
        raise


async def challenge(login: Login) -> Challenge | None:
    """What the server asks of an account that has no tokens yet."""
    try:
        with suppress(Broken):
            async with connected_as(login):
                pass
    except OAuthError as error:
        return challenge_of(error)
    return None


class _Discreet(httpx2.Auth):
    """Masks the tokens in answers as they arrive, before a result, an error, a question or a log has them."""

    def __init__(self, login: Login) -> None:
        self._login, self._auth = login, login.auth
        self._tokens: set[str] = set()

    async def async_auth_flow(
        self, request: httpx2.Request
    ) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        async with aclosing(self._auth.async_auth_flow(request)) as flow:
            with suppress(StopAsyncIteration):
                request = await anext(flow)
                while True:
                    sent = request.headers.get("Authorization", "").removeprefix("Bearer ")
                    if sent and sent not in self._tokens:
                        self._tokens |= {sent, *await self._login.secrets()}
                    response = yield request
                    response.stream = _Masked(cast(httpx2.AsyncByteStream, response.stream), self._tokens)
                    request = await flow.asend(response)


class _Masked(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, tokens: Iterable[str]) -> None:
        self._stream = stream
        forms = (form for token in tokens for form in (token, token.replace("/", r"\/")))
        self._secrets = [form.encode() for form in forms if len(form) >= _SHORTEST]

    async def __aiter__(self) -> AsyncIterator[bytes]:
        """Whole lines, since a chunk may end inside a token."""
        line = bytearray()
        async for chunk in self._stream:
            end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
            if end:
                yield self._masked(bytes(line) + chunk[:end])
                line.clear()
            line += chunk[end:]
        yield self._masked(bytes(line))

    def _masked(self, text: bytes) -> bytes:
        for secret in self._secrets:
            text = text.replace(secret, MASK.encode())
        return text

    async def aclose(self) -> None:
        await self._stream.aclose()
