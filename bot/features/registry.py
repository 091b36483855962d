"""Every feature, and what they add up to."""

from bot.config.settings import Settings
from bot.conversations.commanding import commands
from bot.conversations.feature import Feature
from bot.conversations.running import workers
from bot.domain.chat import CommandSpec
from bot.features import (
    api,
    choosing,
    console,
    fetch,
    mcp,
    memory,
    plugins,
    posting,
    scheduling,
    shell,
    sign_in,
    skills,
    telemetry,
    workspace,
)
from bot.tools.builtins import BUILTINS
from bot.tools.tool import Listed

FEATURES = (
    Feature(tools=lambda settings: BUILTINS, commands=commands.COMMANDS),
    workers.FEATURE,
    choosing.FEATURE,
    mcp.FEATURE,
    sign_in.FEATURE,
    workspace.FEATURE,
    shell.FEATURE,
    skills.FEATURE,
    fetch.FEATURE,
    plugins.FEATURE,
    memory.FEATURE,
    posting.FEATURE,
    scheduling.FEATURE,
    console.FEATURE,
    telemetry.FEATURE,
    api.FEATURE,
)
COMMANDS = {name: command for feature in FEATURES for name, command in feature.commands.items()}
COMMAND_SPECS = [CommandSpec(name, c.summary, bool(c.takes)) for name, c in COMMANDS.items()]


def own_tools(settings: Settings) -> list[Listed]:
    """All but those of MCP servers."""
    return [tool for feature in FEATURES for tool in feature.tools(settings)]
