"""Reads `threadhand.toml`."""

import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from bot.config.conflicts import conflicts
from bot.config.mcp_file import with_servers
from bot.config.mistakes import Mistake, explain, syntax_fix, unknown_key
from bot.config.section import Section
from bot.config.settings import Settings
from bot.config.terms import impossible_terms
from bot.config.text_file import read_text
from bot.domain.errors import SetupError

S = TypeVar("S", bound=Section)


def load(path: Path) -> Settings:
    """Raises `SetupError` with one line for every mistake in the file."""
    return from_text(read_text(path), path)


def from_text(text: str, path: Path) -> Settings:
    """As if the file at `path` held this text."""
    folder = path.parent.resolve()
    document = with_servers(_parse(text, path), folder)
    mistakes = list(conflicts(document))
    if "folder" in document:
        mistakes.append(unknown_key(["folder"], document["folder"]))
    if re.search(r"[\x00-\x1f]", str(document.get("data_dir"))):  # "C:\temp\new" is valid TOML.
        mistakes.append(Mistake(["data_dir"], "has a backslash escape. Put the path in 'single quotes'"))
    try:
        settings = Settings.model_validate({**document, "folder": folder})
    except ValidationError as error:
        raise refusal(path, [*map(explain, error.errors()), *mistakes]) from None
    if mistakes := [*mistakes, *impossible_terms(settings)]:
        raise refusal(path, mistakes)
    return settings.model_copy(update={"data_dir": folder / settings.data_dir})


def load_cases_file(path: Path, shape: type[S]) -> S:
    """For `policy test` and `eval`. Raises `SetupError`."""
    text = read_text(path, if_missing="Name a file of [[case]] tables")
    try:
        return shape.model_validate(_parse(text, path))
    except ValidationError as error:
        raise refusal(path, [explain(mistake, shape) for mistake in error.errors()]) from None


def refusal(path: Path, mistakes: list[Mistake]) -> SetupError:
    return SetupError("\n".join(f"{path}: {mistake}" for mistake in mistakes))


def _parse(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause = str(error).replace("end of document", f"line {len(text.splitlines())}, the end of the file")
        raise SetupError(f"{path}: not valid TOML: {cause}. {syntax_fix(text, cause)}.") from None
