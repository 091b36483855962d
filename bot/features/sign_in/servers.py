"""Which servers take a sign-in, and what that needs of the config."""

from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from bot.config.environment import targets
from bot.config.mcp import McpServerSettings
from bot.config.settings import Settings
from bot.domain.checkup import Check, ok
from bot.domain.errors import SetupError
from bot.tools.tool import digest


def personal(settings: Settings) -> dict[str, McpServerSettings]:
    return {name: server for name, server in settings.used_servers.items() if server.sign_in}


def listing(settings: Settings, server: str) -> str:
    """Its tools are stored under this, so that they do not outlast a change of its URL."""
    return digest(server, settings.mcp[server].url)


def page(settings: Settings, path: str) -> str:
    assert settings.http
    return f"{settings.http.url}/sign-in/{path}"


def redirect_uri(settings: Settings, server: str) -> str:
    return page(settings, f"{server}/callback")


def require_setup(settings: Settings, env: Mapping[str, str]) -> None:
    for target in targets(settings, env, personal(settings)):
        name = target.name
        if not settings.http:
            raise SetupError(
                f"mcp.{name}.sign_in needs a page that people's browsers can come back to. "
                'Add [http] with public_url = "https://...", the address at which they reach Threadhand.'
            )
        for key, url in {"http.public_url": settings.http.url, f"mcp.{name}.url": target.url}.items():
            if not _is_private(url):
                raise SetupError(f"mcp.{name}.sign_in sends secrets to {key}. Set that to an https:// URL.")


def _is_private(url: str) -> bool:
    parts = urlsplit(url)
    with suppress(ValueError):
        if ip_address(parts.hostname or "").is_loopback:
            return True
    return parts.scheme == "https" or parts.hostname == "localhost"


async def checkup(settings: Settings, env: Mapping[str, str]) -> Check:
    require_setup(settings, env)
    for name in personal(settings):
        yield ok(f"People sign in to {name} themselves. The redirect URI is {redirect_uri(settings, name)}")
