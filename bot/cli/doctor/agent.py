"""Checks of what the agent works with: its models and its tools."""

from collections.abc import Mapping

from bot.config.environment import targets
from bot.config.settings import Endpoint, ModelSettings, Settings
from bot.domain.checkup import Check, failure, ok
from bot.providers.build import build_model
from bot.tools.mcp.servers import running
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
    if settings.mcp[name].sign_in:
        return
    if name not in settings.used_servers:
        yield ok(f"{name} is not started, since no persona uses it.")
        return
    async with running(targets(settings, env, [name])) as servers:
        broken, listed = await servers[name].started(), servers[name].tools
    tools += listed
    yield failure(f"{name} {broken}") if broken else ok(f"{name} starts. Tools: {len(listed)}.")
