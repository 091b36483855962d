"""Parses the command line. Each command's module is imported only to run it, so that `--help` is instant."""

import gc
import logging
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib.metadata import version
from io import TextIOWrapper
from pathlib import Path
from pkgutil import resolve_name

from bot.cli.flags import add_command, api, console, database, evaluation, schedules, tools
from bot.domain.errors import SetupError

log = logging.getLogger(__name__)


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(out := sys.stdout, TextIOWrapper):  # Files and pipes get UTF-8, whatever the locale.
        out.reconfigure(encoding=None if out.isatty() else "utf-8", errors="backslashreplace")
    arguments = vars(_parser().parse_args(argv))
    os.umask(0o077)  # Conversations are private, whichever library creates the file.
    gc.set_threshold(50_000)  # Imports make many objects and little garbage.
    try:
        if arguments["config"]:
            _read_env_file(arguments["config"])
        resolve_name(arguments.pop("function"))(**arguments)
    except SetupError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except Exception:  # The log masks secrets, and the interpreter's own traceback would not.
        log.exception("Threadhand stopped on an unexpected error")
        return 1
    finally:
        gc.freeze()  # Or the interpreter would walk every module's objects on its way out.
    return 0


def _read_env_file(config: Path) -> None:
    from bot.config.env_file import EnvFile

    EnvFile(config).fill(os.environ)


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="threadhand",
        description="An agent that a whole team shares in Slack and Discord.",
        epilog="New here? `threadhand demo` needs no account. `threadhand init` sets up your own.",
    )
    parser.add_argument("--version", action="version", version=f"threadhand {version('threadhand')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    demo = commands.add_parser("demo", help="take a short tour in the terminal")
    demo.add_argument("--config", type=Path, metavar="FILE", help="use this file's [model]")
    demo.add_argument("--web", action="store_true", help="open the web console instead")
    demo.set_defaults(function="bot.cli.demo.command:demo")
    _init_flags(add_command(commands, "init", "bot.cli.init.command:init", "write a config, step by step"))
    add_command(
        commands, "doctor", "bot.cli.doctor.command:doctor", "check the set-up, and say how to fix it"
    )
    add_command(commands, "chat", "bot.cli.chat:chat", "talk to your agent in the terminal")
    add_command(commands, "run", "bot.cli.run:run", "serve Slack, Discord and HTTP")
    for group in (tools, schedules, api, console, evaluation, database):
        group.register(commands)
    _policy_commands(commands.add_parser("policy", help="`policy explain`, `policy test`: try the rules"))
    _audit_flags(
        add_command(commands, "audit", "bot.cli.audit:run", "export, verify or sum up the audit trail")
    )
    _erase_flags(
        add_command(commands, "erase", "bot.cli.erase:erase", "remove a person's data, even while running")
    )
    backup = add_command(
        commands, "backup", "bot.cli.archive:backup", "write the data to one file, even while running"
    )
    backup.add_argument("file", type=Path, metavar="FILE", help="the archive to write")
    restore = add_command(commands, "restore", "bot.cli.archive:restore", "replace the data with a backup")
    restore.add_argument("file", type=Path, metavar="FILE", help="an archive that `backup` wrote")
    return parser


def _policy_commands(parser: ArgumentParser) -> None:
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    test = add_command(commands, "test", "bot.cli.policy:test", "check a file of expected decisions")
    test.add_argument("file", type=Path, metavar="FILE", help="TOML with [[case]] tables")
    add = add_command(
        commands, "explain", "bot.cli.policy:explain", "show a call's decision and cause"
    ).add_argument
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


def _audit_flags(parser: ArgumentParser) -> None:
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


def _erase_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("person", metavar="PERSON", help="such as slack:U012AB3CD or discord:42")
    add("--yes", action="store_true", help="do not ask first")
    add("--wait", type=int, default=60, metavar="SECONDS", help="for running turns (default: %(default)s)")


def _init_flags(parser: ArgumentParser) -> None:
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
