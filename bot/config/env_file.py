"""The `.env` beside the config, which holds tokens and keys. No message here repeats a value."""

import os
import re
import shlex
from collections.abc import MutableMapping
from io import StringIO
from pathlib import Path

from dotenv import set_key
from dotenv.parser import Binding, parse_stream

from bot.config.text_file import read_text
from bot.domain.errors import SetupError

VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_NEEDS_NO_QUOTES = re.compile(r"[\w./:+=@-]*", re.ASCII)


class EnvFile:
    def __init__(self, config: Path) -> None:
        self.path = config.parent / ".env"

    def fill(self, env: MutableMapping[str, str]) -> None:
        """What `env` has already wins. In both, an empty value is one that has yet to be filled in."""
        env.update({name: value for name, value in self.read().items() if value and not env.get(name)})

    def read(self) -> dict[str, str]:
        # A folder of that name is somebody's virtual environment.
        if not os.path.exists(self.path) or self.path.is_dir():  # noqa: PTH110 - Path.exists can raise
            return {}
        if os.name == "posix" and self.path.stat().st_mode & 0o077:
            raise SetupError(
                f"{self.path} holds secrets, and other users have access to it. "
                f"Run: chmod 600 {shlex.quote(str(self.path))}"
            )
        entries = list(parse_stream(StringIO(read_text(self.path))))
        if mistakes := [f"{self.path}: line {_line(e)} {fix}." for e in entries if (fix := _mistake(e))]:
            raise SetupError("\n".join(mistakes))
        return {entry.key: entry.value or "" for entry in entries if entry.key}

    def save(self, name: str, value: str) -> None:
        """Keeps the other entries. A new file is its owner's alone."""
        # Docker's --env-file takes quotes for part of the value.
        quotes = "never" if _NEEDS_NO_QUOTES.fullmatch(value) else "always"
        try:
            set_key(self.path, name, value, quote_mode=quotes, follow_symlinks=True)
        except OSError as error:
            raise SetupError(
                f"{self.path} cannot be written ({error.strerror}). Pass --config a file in another folder."
            ) from None


def _line(entry: Binding) -> int:
    """The parser counts an entry from the blank lines above it."""
    text = entry.original.string
    return entry.original.line + text.removesuffix(text.lstrip()).count("\n")


def _mistake(entry: Binding) -> str | None:
    if entry.key is None and not entry.error:
        return None
    if entry.key is None or entry.value is None or "\0" in entry.value or not VARIABLE.fullmatch(entry.key):
        return "is not NAME=value. Write one on each line, and close any quotes"
    if entry.value.startswith(tuple("\u201c\u201d\u201e\u2018\u2019")):
        return "has curly quotes. Remove them"
    if "${" in entry.value and not re.match(r"[^=]*=\s*'", entry.original.string):
        return "has a ${...}, which is not filled in here. Write the value itself, in 'single quotes'"
    return None
