"""The app as it is installed: its tokens, its scopes and who it is."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from bot.channels.slack.api import Api, BadToken, Json
from bot.channels.slack.manifest import scopes
from bot.domain.channel import Refused
from bot.domain.errors import SetupError


@dataclass(frozen=True, slots=True)
class Token:
    variable: str
    prefix: str
    source: str

    def read(self, env: Mapping[str, str]) -> str:
        token = env.get(self.variable, "").strip()
        if not token:
            raise self._error("is not set")
        if not token.startswith(self.prefix):
            raise self._error(f"does not start with {self.prefix}")
        if not (token.isascii() and token.isprintable()):
            raise self._error("holds a line break or another character that no token has")
        return token

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """For a call that needs nothing but this token."""
        try:
            yield
        except BadToken as bad:
            raise self._error(f"was rejected by Slack ({bad.code})") from None
        except Refused as refused:
            raise self._error(f"was rejected by Slack ({refused})") from None

    def _error(self, problem: str) -> SetupError:
        return SetupError(
            f"{self.variable} {problem}. Set it to {self.source} at https://api.slack.com/apps."
        )


BOT_TOKEN = Token("SLACK_BOT_TOKEN", "xoxb-", "the Bot User OAuth Token from OAuth & Permissions")
APP_TOKEN = Token(
    "SLACK_APP_TOKEN", "xapp-", "an App-Level Token with the scope connections:write, from Basic Information"
)
SIGNING_SECRET = Token("SLACK_SIGNING_SECRET", "", "the Signing Secret from Basic Information")


@dataclass(frozen=True, slots=True)
class Identity:
    user: str
    bot: str
    team: str
    scopes: frozenset[str]
    agent_pane: bool

    def wrote(self, message: Json) -> bool:
        return message.get("user") == self.user or message.get("bot_id") == self.bot


class Installation:
    def __init__(self, api: Api, *, agent_pane: bool = False) -> None:
        self._api = api
        self._agent_pane = agent_pane
        self._identity: Identity | None = None

    async def identity(self) -> Identity:
        return self._identity or await self._identify()

    async def check(self) -> Identity:
        """Raise `SetupError` unless the bot token works and has every scope."""
        with BOT_TOKEN.blamed():
            identity = await self._identify()
        if missing := scopes(self._agent_pane) - identity.scopes:
            raise SetupError(
                f"The Slack app lacks these bot token scopes: {', '.join(sorted(missing))}. Add them under "
                "OAuth & Permissions at https://api.slack.com/apps, then reinstall the app."
            )
        return identity

    async def _identify(self) -> Identity:
        response = await self._api.call("auth.test")
        granted = frozenset(response.headers.get("x-oauth-scopes", "").replace(",", " ").split())
        self._identity = Identity(
            response["user_id"], response["bot_id"], response["team_id"], granted, self._agent_pane
        )
        return self._identity
