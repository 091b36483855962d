from argparse import ArgumentParser
from typing import Any

from bot.cli.flags import add_command, add_group


def register(commands: Any) -> None:
    tools = add_group(commands, "tools", "list, describe, call and review tools")
    _as_person(tools, "list", "listing", "list the tools that a person may call")
    describe = _as_person(tools, "describe", "describe", "show a tool's rule and arguments")
    call = _as_person(tools, "call", "call", "call a tool with no model, under the same policy")
    for parser in (describe, call):
        parser.add_argument("tool", metavar="TOOL", help="such as tracker.search")
    add = call.add_argument
    add("--args", default="{}", metavar="JSON", help="the call's arguments")
    add("--conversation", metavar="ID", help="its number in `conversations list`, or a key of your choice")
    add("--dry-run", action="store_true", help="only read, and say what else it would do")
    add("--wait", type=int, default=300, metavar="SECONDS", help="for the result (default: %(default)s)")
    add_command(tools, "review", "bot.cli.review:review", "confirm the effect of each undescribed tool")


def _as_person(tools: Any, name: str, function: str, summary: str) -> ArgumentParser:
    parser = add_command(tools, name, f"bot.cli.tools:{function}", summary)
    parser.add_argument(
        "--as", dest="person", required=True, metavar="PERSON", help="such as slack:U012AB3CD"
    )
    parser.add_argument("--json", action="store_true", help="print what the API would answer")
    return parser
