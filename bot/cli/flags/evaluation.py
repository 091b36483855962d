from typing import Any

from bot.cli.flags import add_command


def register(commands: Any) -> None:
    parser = add_command(
        commands, "eval", "bot.cli.evaluation.command:evaluate", "try example conversations in dry-run"
    )
    parser.usage = "%(prog)s [--config FILE] (FILE [--case NAME] | save ID)"
    add = parser.add_argument
    add("file", metavar="FILE", help="TOML with [[case]] tables")
    add("id", type=int, nargs="?", metavar="save ID", help="print that conversation as a case")
    add("--case", dest="names", action="append", default=[], metavar="NAME", help="only this one; repeatable")
