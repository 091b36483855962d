from typing import Any

from bot.cli.flags import add_command, add_group


def register(commands: Any) -> None:
    _conversations(add_group(commands, "conversations", "list, show and export conversations"))
    _tokens(add_group(commands, "token", "create, list and revoke API tokens"))


def _conversations(group: Any) -> None:
    add = add_command(
        group, "list", "bot.cli.conversations:listing", "list the latest, with their cost"
    ).add_argument
    add("--limit", type=int, default=25, help="default: %(default)s")
    add("--before", metavar="MARK", help="as the end of the last page gives it")
    add("--place", help="such as slack:C012AB3CD")
    add("--json", action="store_true", help="print what the API would answer")
    show = add_command(
        group, "show", "bot.cli.conversations:show", "show one's messages, calls and decisions"
    )
    show.add_argument("id", type=int, metavar="ID", help="as `conversations list` shows it")
    export = add_command(group, "export", "bot.cli.conversations:export", "print each as one line of JSON")
    export.add_argument("ids", type=int, nargs="*", metavar="ID", help="default: all")


def _tokens(group: Any) -> None:
    add = add_command(
        group, "create", "bot.cli.tokens:create", "make a token that acts as a person"
    ).add_argument
    add("person", metavar="PERSON", help="such as slack:U012AB3CD or discord:42")
    add("--name", default="", help="what it is for")
    add("--expires", metavar="SPAN", help="such as 12h or 90d (default: never)")
    add_command(group, "list", "bot.cli.tokens:listing", "list the tokens, without their secrets")
    revoke = add_command(group, "revoke", "bot.cli.tokens:revoke", "end a token at once")
    revoke.add_argument("id", metavar="ID", help="as `token list` shows it")
