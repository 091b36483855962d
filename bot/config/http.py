"""`[http]`."""

from bot.config.section import Section
from bot.config.values import Address, HttpUrl


class HttpSettings(Section):
    listen: Address = "127.0.0.1:8750"
    public_url: HttpUrl | None = None

    @property
    def url(self) -> str:
        """Where browsers reach the server, with no slash at the end."""
        return (self.public_url or f"http://{self.listen}").rstrip("/")
