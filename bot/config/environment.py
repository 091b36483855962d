"""Fills in the `${NAME}` references in an MCP server's `env`."""

from collections.abc import Mapping

from bot.config.mistakes import Mistake
from bot.config.settings import Settings
from bot.config.values import REFERENCE
from bot.domain.errors import SetupError


def expand(template: str, env: Mapping[str, str]) -> str:
    return REFERENCE.sub(lambda reference: env.get(reference[1], ""), template)


def server_environments(settings: Settings, env: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """Each server's own variables. Raises `SetupError` naming every reference that is not set."""
    unset = [
        Mistake(("mcp", name, "env", key), f"needs the environment variable {variable}. Set it in .env")
        for name, server in settings.mcp.items()
        for key, template in server.env.items()
        for variable in REFERENCE.findall(template)
        if variable not in env
    ]
    if unset:
        raise SetupError("\n".join(map(str, unset)))
    return {
        name: {key: expand(template, env) for key, template in server.env.items()}
        for name, server in settings.mcp.items()
    }
