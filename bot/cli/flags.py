"""Every command and flag. A command's function is only named here, so that `--help` imports none."""

from argparse import SUPPRESS, Action, ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any

Commands = Any
"""What `add_subparsers` returns, whose class is private."""

_SCHEDULE_CHANGES = {
    "pause": "start no runs until it is resumed",
    "resume": "go on from its next time",
    "run": "run it now",
    "trial": "run it now as a dry run",
    "revoke": "end its standing grants",
    "delete": "delete it, with its history and memories",
}


class _Version(Action):
    """argparse's own needs the version beforehand, and looking it up would double the time of `--help`."""

    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"threadhand {version('threadhand')}")
        parser.exit()


def command_line() -> ArgumentParser:
    parser = ArgumentParser(
        prog="threadhand",
        description="An agent that a whole team shares in Slack and Discord.",
        epilog="New here? `threadhand demo` needs no account. `threadhand init` sets up your own.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, default=SUPPRESS, help="print the version")
    commands = _commands_of(parser)
    _demo(commands)
    _init(_command(commands, "init", "init.command:init", "write a config, step by step"))
    _command(commands, "doctor", "doctor.command:doctor", "check the set-up, and say how to fix it")
    _command(commands, "chat", "chat:chat", "talk to your agent in the terminal")
    _command(commands, "run", "run:run", "serve Slack, Discord and HTTP")
    _tools(_group(commands, "tools", "list, describe, call and review tools"))
    _schedules(_group(commands, "schedules", "list and manage schedules, even while running"))
    _conversations(_group(commands, "conversations", "list, show and export conversations"))
    _tokens(_group(commands, "token", "create, list and revoke API tokens"))
    _console(_command(commands, "console", "console:console", "print a one-time link to the web console"))
    _eval(_command(commands, "eval", "evaluation.command:evaluate", "try example conversations in dry-run"))
    _policy(_group(commands, "policy", "explain a decision, or test the rules"))
    _audit(_command(commands, "audit", "audit:run", "export, verify or sum up the audit trail"))
    _erase(_command(commands, "erase", "erase:erase", "remove a person's data, even while running"))
    _storage(commands)
    return parser


def _commands_of(parser: ArgumentParser) -> Commands:
    return parser.add_subparsers(title="commands", metavar="COMMAND", required=True)


def _group(commands: Commands, name: str, summary: str) -> Commands:
    return _commands_of(commands.add_parser(name, help=summary, description=summary))


def _command(commands: Commands, name: str, function: str, summary: str) -> ArgumentParser:
    """`function` is `module:name` under `bot.cli`, and is called with the arguments by name."""
    parser: ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    parser.add_argument(
        "--config", type=Path, default=Path("threadhand.toml"), metavar="FILE", help="default: %(default)s"
    )
    parser.set_defaults(function=function)
    return parser


def _demo(commands: Commands) -> None:
    """It reads no config unless it is given one."""
    demo = commands.add_parser("demo", help="take a short tour in the terminal")
    demo.add_argument("--config", type=Path, metavar="FILE", help="use this file's [model]")
    demo.add_argument("--web", action="store_true", help="open the web console instead")
    demo.set_defaults(function="demo.command:demo")


def _init(parser: ArgumentParser) -> None:
    parser.epilog = (
        "On a terminal, it asks for what the flags leave out. Without one it asks nothing, and needs --api "
        "and --model. Tokens and keys are never flags: it takes them from the environment, or asks."
    )
    add = parser.add_argument
    add("--api", choices=("anthropic", "openai-responses", "openai-chat"), help="the model's API")
    add("--model", metavar="NAME", help="the model's name")
    add("--base-url", metavar="URL", help="for a model that Anthropic or OpenAI does not host")
    add("--slack", action="store_true", help="serve Slack")
    add("--name", default="Threadhand", help="the Slack app's name (default: %(default)s)")
    add("--slack-agent-pane", action="store_true", help="use Slack's agent pane, which locks guests out")
    add("--slack-url", metavar="URL", help="take events over HTTP at this public address, not over a socket")
    add("--slack-listen", metavar="HOST:PORT", help="where your proxy forwards that address")
    add("--slack-api-url", metavar="URL", help="for GovSlack and proxies")
    add("--discord", action="store_true", help="serve Discord")
    add("--discord-app", type=int, metavar="ID", help="the Application ID, for the invite link")
    add("--discord-api-url", metavar="URL", help="for proxies")
    for flag, name, form, summary in (
        ("--discord-server", "servers", "ID=TIER", "a server, and the tier that everyone in it gets"),
        ("--owner", "owners", "PERSON", "such as slack:U012AB3CD or discord:42"),
        ("--mcp", "mcp", "NAME=COMMAND", "an MCP server"),
        ("--mcp-env", "mcp_env", "NAME=VARIABLE", "an environment variable for that server"),
    ):
        add(flag, dest=name, action="append", default=[], metavar=form, help=f"{summary}; repeatable")


def _tools(tools: Commands) -> None:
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
    _command(tools, "review", "review:review", "confirm the effect of each undescribed tool")


def _as_person(tools: Commands, name: str, function: str, summary: str) -> ArgumentParser:
    parser = _command(tools, name, f"tools:{function}", summary)
    parser.add_argument(
        "--as", dest="person", required=True, metavar="PERSON", help="such as slack:U012AB3CD"
    )
    parser.add_argument("--json", action="store_true", help="print what the API would answer")
    return parser


def _schedules(group: Commands) -> None:
    _command(group, "list", "schedules:listing", "list all schedules")
    _on_schedule(group, "show", "show", "show one in full")
    _on_schedule(group, "history", "history", "show its latest runs")
    for name, summary in _SCHEDULE_CHANGES.items():
        _on_schedule(group, name, "change", summary).set_defaults(what=name)
    add = _on_schedule(group, "edit", "edit", "change one that was made in chat").add_argument
    add("--as", dest="person", required=True, metavar="PERSON", help="who answers for it from now on")
    add("--when", help='such as "0 9 * * 1-5", "every 2h" or "2030-01-31T09:00"')
    add("--timezone", metavar="ZONE", help="such as Europe/Berlin")
    add("--prompt", metavar="TEXT", help="what to do")
    add("--post-to", metavar="PLACE", help="such as slack:C012AB3CD")
    add("--tools", nargs="*", metavar="PATTERN", help="the only tools that it may use")
    add("--dry-run", action=BooleanOptionalAction, help="only read, and say what else it would do")


def _on_schedule(group: Commands, name: str, function: str, summary: str) -> ArgumentParser:
    parser = _command(group, name, f"schedules:{function}", summary)
    parser.add_argument("id", metavar="ID", help="as `schedules list` shows it")
    return parser


def _conversations(group: Commands) -> None:
    add = _command(group, "list", "conversations:listing", "list the latest, with their cost").add_argument
    add("--limit", type=int, default=25, help="default: %(default)s")
    add("--before", metavar="MARK", help="as the end of the last page gives it")
    add("--place", help="such as slack:C012AB3CD")
    add("--json", action="store_true", help="print what the API would answer")
    show = _command(group, "show", "conversations:show", "show one's messages, calls and decisions")
    show.add_argument("id", type=int, metavar="ID", help="as `conversations list` shows it")
    export = _command(group, "export", "conversations:export", "print each as one line of JSON")
    export.add_argument("ids", type=int, nargs="*", metavar="ID", help="default: all")


def _tokens(group: Commands) -> None:
    add = _command(group, "create", "tokens:create", "make a token that acts as a person").add_argument
    add("person", metavar="PERSON", help="such as slack:U012AB3CD or discord:42")
    add("--name", default="", help="what it is for")
    add("--expires", metavar="SPAN", help="such as 12h or 90d (default: never)")
    _command(group, "list", "tokens:listing", "list the tokens, without their secrets")
    revoke = _command(group, "revoke", "tokens:revoke", "end a token at once")
    revoke.add_argument("id", metavar="ID", help="as `token list` shows it")


def _console(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("person", metavar="PERSON", help="whom it signs in, such as slack:U012AB3CD")
    add("--sign-out", action="store_true", help="end all their sessions instead")


def _eval(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [--config FILE] (FILE [--case NAME] | save ID)"
    add = parser.add_argument
    add("file", metavar="FILE", help="TOML with [[case]] tables")
    add("id", type=int, nargs="?", metavar="save ID", help="print that conversation as a case")
    add("--case", dest="names", action="append", default=[], metavar="NAME", help="only this one; repeatable")


def _policy(commands: Commands) -> None:
    test = _command(commands, "test", "policy:test", "check a file of expected decisions")
    test.add_argument("file", type=Path, metavar="FILE", help="TOML with [[case]] tables")
    add = _command(commands, "explain", "policy:explain", "show a call's decision and cause").add_argument
    add("tool", metavar="TOOL", help="such as tracker.search")
    add("--args", default="{}", metavar="JSON", help="the call's arguments")
    add("--speaker", metavar="PERSON", help="such as slack:U012AB3CD")
    add("--tier", help="the speaker's (default: from [people], or member)")
    add("--place", help="such as slack:C012AB3CD")
    add("--persona", metavar="NAME", help="who answers (default: the place's)")
    add("--clearance", metavar="TIER", help="the place's (default: from [places], or member)")
    add("--trust", metavar="LEVEL", help="the trust floor: untrusted, or a tier (default: the speaker's)")
    add("--claims", metavar="EFFECT", help="what the server's annotations say, for trust_annotations")
    add("--repeat", action="store_true", help="the same call was cut off before")


def _audit(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("task", nargs="?", choices=("verify", "report"), help="check the chain, or count the cards")
    add("--format", choices=("text", "jsonl", "csv"), help="default: text")
    add("--head", help="for verify: a head that it printed earlier")
    for flag, kind, summary in (
        ("--person", str, "such as slack:U012AB3CD"),
        ("--tool", str, "such as tracker.create or 'tracker.*'"),
        ("--kind", str, "such as held, approved or done"),
        ("--place", str, "such as slack:C012AB3CD"),
        ("--conversation", int, "its number in an export"),
        ("--action", str, "a card's id"),
    ):
        add(flag, type=kind, action="append", default=[], help=f"{summary}; repeatable")
    add("--since", metavar="TIME", help="2030-01-31, 2030-01-31T09:00+01:00, or an age such as 12h or 7d")
    add("--until", metavar="TIME", help="likewise, and not included")


def _erase(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("person", metavar="PERSON", help="such as slack:U012AB3CD or discord:42")
    add("--yes", action="store_true", help="do not ask first")
    add("--wait", type=int, default=60, metavar="SECONDS", help="for running turns (default: %(default)s)")


def _storage(commands: Commands) -> None:
    backup = _command(commands, "backup", "archive:backup", "write the data to one file, even while running")
    backup.add_argument("file", type=Path, metavar="FILE", help="the archive to write")
    restore = _command(commands, "restore", "archive:restore", "replace the data with a backup")
    restore.add_argument("file", type=Path, metavar="FILE", help="an archive that `backup` wrote")
    db = _group(commands, "db", "move to PostgreSQL")
    _command(db, "copy", "database:copy", "copy the SQLite database to database_url, and check it")
