"""`[mcp.NAME]`."""

from pydantic import Field

from bot.config.section import Section
from bot.config.values import Amount, Command, Flag, Template


class McpServerSettings(Section):
    command: Command
    env: dict[str, Template] = Field(default_factory=dict)
    required: Flag = False
    trust_annotations: Flag = False
    trusted: Flag = False
    start_seconds: Amount = 30
    timeout_seconds: Amount = 120
