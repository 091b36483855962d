"""`[mcp.NAME]`."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from bot.config.section import Section
from bot.config.values import Amount, Command, Flag, Folder, HttpUrl, PlaceKey, Template, Text

WORKSPACE = "WORKSPACE"
"""The variable that stands for the conversation's folder."""

_NEEDS = {
    "env": "command",
    "cwd": "command",
    "workspace": "command",
    "headers": "url",
    "sign_in": "url",
    "client_id": "sign_in",
    "client_secret": "client_id",
    "issuer": "sign_in",
    "scopes": "sign_in",
    "share_in": "sign_in",
}


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError('must be the name of a header, such as "Authorization", with no colon or space')
    return name


class McpServerSettings(Section):
    command: Command = ()
    env: dict[str, Template] = Field(default_factory=dict)
    cwd: Folder | None = None
    workspace: Flag = False
    url: HttpUrl | None = None
    headers: dict[Annotated[str, AfterValidator(_header_name)], Template] = Field(default_factory=dict)
    sign_in: Flag = False
    client_id: Text | None = None
    client_secret: Template | None = None
    issuer: HttpUrl | None = None
    scopes: tuple[Text, ...] = ()
    share_in: tuple[PlaceKey, ...] = ()
    """Where what a personal login reads may be shown."""
    required: Flag = False
    trust_annotations: Flag = False
    trusted: Flag = False
    start_seconds: Amount = 30
    timeout_seconds: Amount = 120

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("needs exactly one of command and url")
        for key, needed in _NEEDS.items():
            if getattr(self, key) and not getattr(self, needed):
                raise ValueError(f"has {key}, which works only with {needed}. Remove it, or set {needed}")
        if self.sign_in and "authorization" in map(str.lower, self.headers):
            raise ValueError("has both sign_in and an Authorization header. Keep one")
        rooted = any(f"${{{WORKSPACE}}}" in text for text in (*self.command[1:], *self.env.values()))
        if self.workspace and not rooted:
            raise ValueError(f'has workspace = true, so pass it "${{{WORKSPACE}}}" in command or env')
        return self
