from argparse import BooleanOptionalAction
from typing import Any

from bot.cli.flags import add_command, add_group

_CHANGES = {
    "pause": "start no runs until it is resumed",
    "resume": "go on from its next time",
    "run": "run it now",
    "trial": "run it now as a dry run",
    "revoke": "end its standing grants",
    "delete": "delete it, with its history and memories",
}


def register(commands: Any) -> None:
    group = add_group(commands, "schedules", "list and manage schedules, even while running")
    add_command(group, "list", "bot.cli.schedules:listing", "list all schedules")
    for name, summary in {"show": "show one in full", "history": "show its latest runs", **_CHANGES}.items():
        function = "change" if name in _CHANGES else name
        parser = add_command(group, name, f"bot.cli.schedules:{function}", summary)
        parser.add_argument("id", metavar="ID", help="as `schedules list` shows it")
        parser.set_defaults(**({"what": name} if name in _CHANGES else {}))
    add = add_command(
        group, "edit", "bot.cli.schedules:edit", "change one that was made in chat"
    ).add_argument
    add("id", metavar="ID", help="as `schedules list` shows it")
    add("--as", dest="person", required=True, metavar="PERSON", help="who answers for it from now on")
    add("--when", help='such as "0 9 * * 1-5", "every 2h" or "2030-01-31T09:00"')
    add("--timezone", metavar="ZONE", help="such as Europe/Berlin")
    add("--prompt", metavar="TEXT", help="what to do")
    add("--post-to", metavar="PLACE", help="such as slack:C012AB3CD")
    add("--tools", nargs="*", metavar="PATTERN", help="the only tools that it may use")
    add("--dry-run", action=BooleanOptionalAction, help="only read, and say what else it would do")
