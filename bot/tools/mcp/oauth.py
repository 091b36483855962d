"""OAuth for one account at one server. The SDK does the protocol, and the refreshing under a shared lock."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import httpx2
from mcp.client.oauth import (
    AuthorizationRequest,
    AuthorizationRequiredError,
    Challenge,
    OAuthApp,
    OAuthError,
    OAuthStore,
    RegisteredClient,
    ServerSettings,
    UserAuth,
)

from bot.config.environment import Target
from bot.tools.mcp.http import tls

CLIENT_NAME = "Threadhand"
_NOT_REVOCATIONS = ("insufficient_scope", "refresh_keeps_failing", "token_rejected")
"""After the last two the refresh token may well be good: a server has only been failing for a while."""


def is_revocation(error: OAuthError) -> bool:
    return isinstance(error, AuthorizationRequiredError) and error.reason not in _NOT_REVOCATIONS


def challenge_of(error: OAuthError) -> Challenge | None:
    return error.challenge if isinstance(error, AuthorizationRequiredError) else None


@dataclass(frozen=True, slots=True)
class Login:
    id: str
    target: Target
    issuer: str
    """Empty until it has been discovered, unless the operator names it."""
    redirect_uri: str
    store: OAuthStore

    @property
    def auth(self) -> UserAuth:
        return self._app().auth(self.target.url, user_id=self.id)

    async def discovered(self) -> Self:
        """A client that the operator registered is bound to its issuer."""
        if self.issuer or not self.target.settings.client_id:
            return self
        return replace(self, issuer=(await self.auth.discover()).authorization_server.issuer)

    async def start(self, challenge: Challenge | None, scopes: Sequence[str]) -> AuthorizationRequest:
        # The browser has no session with us. The code that it carries back to the chat stands in for one.
        return await self.auth.start_authorization(challenge, session_id=self.id, additional_scopes=scopes)

    async def finish(self, callback_url: str) -> None:
        await self._app().finish_authorization(callback_url, user_id=self.id, session_id=self.id)

    async def scopes(self) -> tuple[str, ...]:
        """Those that were asked for, or else given by default."""
        tokens = await self.auth.get_tokens()
        return (tokens.requested_scopes or tokens.scopes) if tokens else ()

    async def secrets(self) -> set[str]:
        tokens = await self.auth.get_tokens()
        return {tokens.access_token, tokens.refresh_token or tokens.access_token} if tokens else set()

    def _app(self) -> OAuthApp:
        id, client = self.target.settings.client_id, None
        if id and self.issuer:
            client = RegisteredClient(
                issuer=self.issuer, client_id=id, client_secret=self.target.client_secret
            )
        settings = ServerSettings(
            client=client,
            issuer=self.target.settings.issuer,
            scopes=self.target.settings.scopes or None,
            redirect_uri=self.redirect_uri,
            # Each server has its own, so no server can pass another's authorization off as its own.
            allow_fixed_redirect_uri=True,
        )
        return OAuthApp(
            CLIENT_NAME,
            store=self.store,
            server_settings={self.target.url: settings},
            http_client_factory=lambda: httpx2.AsyncClient(verify=tls()),
        )
