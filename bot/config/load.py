"""Reads `threadhand.toml`."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bot.config.bundled import bundled
from bot.config.conflicts import conflicts
from bot.config.mistakes import Mistake, explain, unknown_key
from bot.config.settings import Settings
from bot.domain.errors import SetupError


def load(path: Path) -> Settings:
    """Raises `SetupError` with one line for every mistake in the file."""
    document = _parse(path)
    folder = path.parent.resolve()
    mistakes = list(conflicts(document))
    if "folder" in document:
        mistakes.append(unknown_key(["folder"], document["folder"]))
    try:
        settings = Settings.model_validate({**document, "folder": folder})
    except ValidationError as error:
        raise _refusal(path, [*map(explain, error.errors()), *mistakes]) from None
    if mistakes:
        raise _refusal(path, mistakes)
    return settings.model_copy(update={"data_dir": folder / settings.data_dir})


def _refusal(path: Path, mistakes: list[Mistake]) -> SetupError:
    return SetupError("\n".join(f"{path}: {mistake}" for mistake in mistakes))


def _parse(path: Path) -> dict[str, Any]:
    text = _read(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause = str(error).replace("end of document", f"line {len(text.splitlines())}, the end of the file")
        raise SetupError(
            f"{path}: not valid TOML: {cause}. Look for a repeated key, an unclosed bracket or a pasted "
            'non-breaking space, and put "straight quotes" around text and around keys that hold : or *.'
        ) from None


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        template = bundled("config") / "threadhand.toml"
        fix = f"there is no such file. Copy {template} there and edit it, or pass --config FILE"
    except OSError as error:
        fix = f"cannot be read ({error.strerror}). Pass --config a file that this user can read"
    except UnicodeDecodeError:
        fix = "is not UTF-8 text. Save it as UTF-8"
    raise SetupError(f"{path}: {fix}.")
