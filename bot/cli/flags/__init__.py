"""The flags of each command. Nothing here imports what a command needs to run."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any


def add_command(commands: Any, name: str, function: str, summary: str) -> ArgumentParser:
    """Register a command. Its function is called with the arguments by name."""
    parser: ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    parser.add_argument(
        "--config", type=Path, default=Path("threadhand.toml"), metavar="FILE", help="default: %(default)s"
    )
    parser.set_defaults(function=function)
    return parser


def add_group(commands: Any, name: str, summary: str) -> Any:
    """A command that only has commands of its own."""
    parser = commands.add_parser(name, help=summary, description=summary)
    return parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
