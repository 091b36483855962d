from typing import Any

from bot.cli.flags import add_command


def register(commands: Any) -> None:
    add = add_command(
        commands, "console", "bot.cli.console:console", "print a one-time link to the web console"
    ).add_argument
    add("person", metavar="PERSON", help="whom it signs in, such as slack:U012AB3CD")
    add("--sign-out", action="store_true", help="end all their sessions instead")
