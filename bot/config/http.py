"""`[http]`."""

from pydantic import Field

from bot.config.section import Section
from bot.config.values import Address, Count, Flag, HttpUrl, KeyVariable, Name, PersonKey, PlaceKey, Text

_LOOPBACK = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}
"""In place of "every address", which is none that a browser can open."""


class WebhookSettings(Section):
    secret_env: KeyVariable
    run_as: PersonKey
    post_to: PlaceKey
    prompt: Text
    persona: Name | None = None
    tools: tuple[Text, ...] | None = None
    dry_run: Flag = False


class HttpSettings(Section):
    listen: Address = "127.0.0.1:8750"
    public_url: HttpUrl | None = None
    body_bytes: Count = 1 << 20
    requests_per_minute: Count = 600
    """For each person with a token, and otherwise for each address."""
    webhooks: dict[Name, WebhookSettings] = Field(default_factory=dict)

    @property
    def url(self) -> str:
        """Where browsers reach the server, with no slash at the end."""
        host, _, port = self.listen.rpartition(":")
        return (self.public_url or f"http://{_LOOPBACK.get(host, host)}:{port}").rstrip("/")
