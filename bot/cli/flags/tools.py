from typing import Any

from bot.cli.flags import add_command, add_group


def register(commands: Any) -> None:
    tools = add_group(commands, "tools", "`tools review`: say what each MCP tool does")
    add_command(tools, "review", "bot.cli.review:review", "confirm the effect of each undescribed tool")
