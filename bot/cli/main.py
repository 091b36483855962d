"""Runs one command, and turns how it ended into an exit code."""

import logging
import os
import sys
from collections.abc import Sequence
from io import TextIOWrapper
from pathlib import Path
from pkgutil import resolve_name

from bot.cli import garbage
from bot.cli.flags import command_line
from bot.domain.errors import SetupError

log = logging.getLogger(__name__)


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(out := sys.stdout, TextIOWrapper):  # Files and pipes get UTF-8, whatever the locale.
        out.reconfigure(encoding=None if out.isatty() else "utf-8", errors="backslashreplace")
    arguments = vars(command_line().parse_args(argv))
    os.umask(0o077)  # Conversations are private, whichever library creates the file.
    try:
        if arguments["config"]:
            _read_env_file(arguments["config"])
        with garbage.while_importing():
            command = resolve_name(f"bot.cli.{arguments.pop('function')}")
        command(**arguments)
    except SetupError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except Exception:  # The log masks secrets, and the interpreter's own traceback would not.
        log.exception("Threadhand stopped on an unexpected error")
        return 1
    finally:
        garbage.before_exit()
    return 0


def _read_env_file(config: Path) -> None:
    from bot.config.env_file import EnvFile

    EnvFile(config).fill(os.environ)
