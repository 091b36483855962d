"""`[http]`."""

from pydantic import Field

from bot.config.section import Section
from bot.config.values import Address, Count, Flag, HttpUrl, KeyVariable, Name, PersonKey, PlaceKey, Text

_LOOPBACK = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}
"""What to connect to, where the server listens on every address."""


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
    def local_address(self) -> str:
        """The host and port at which this machine reaches the server."""
        host, _, port = self.listen.rpartition(":")
        return f"{_LOOPBACK.get(host, host)}:{port}"

    @property
    def url(self) -> str:
        """Where browsers reach the server, with no slash at the end."""
        return (self.public_url or f"http://{self.local_address}").rstrip("/")
