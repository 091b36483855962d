from typing import Any

from bot.cli.flags import add_command, add_group


def register(commands: Any) -> None:
    group = add_group(commands, "db", "move to PostgreSQL")
    add_command(
        group, "copy", "bot.cli.database:copy", "copy the SQLite database to database_url, and check it"
    )
