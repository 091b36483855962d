"""Checks of what the agent works with: its models and its tools."""

from collections.abc import Mapping

from bot.config.environment import server_environments
from bot.config.settings import Endpoint, ModelSettings, Settings
from bot.domain.checkup import Check, failure, ok
from bot.providers.build import build_model
from bot.tools.tool import Listed


async def model(endpoint: Endpoint, env: Mapping[str, str]) -> Check:
    alone = build_model(ModelSettings.model_construct(**{**dict(endpoint), "fallbacks": ()}), env)
    try:
        await alone.check()
    finally:
        await alone.close()
    yield ok(f"{endpoint.name} took a test request.")


async def server(name: str, settings: Settings, env: Mapping[str, str], tools: list[Listed]) -> Check:
    """Starts a copy of it, and adds what that lists to `tools`."""
    # The SDK takes over a second to import.
    from bot.tools.mcp.process import Launch
    from bot.tools.mcp.server import Server

    alone = settings.model_copy(update={"mcp": {name: settings.mcp[name]}})
    running = Server(Launch(name, settings.mcp[name], settings.folder, server_environments(alone, env)[name]))
    try:
        problem = await running.problem()
    finally:
        await running.close()
    tools += running.tools
    yield failure(f"{name} {problem}") if problem else ok(f"{name} starts. Tools: {len(running.tools)}.")
