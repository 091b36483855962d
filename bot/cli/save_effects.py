"""Writes confirmed effects into the config, leaving the rest of the file as the operator wrote it."""

import glob
import os
import shutil
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from bot.config.load import load
from bot.domain.errors import SetupError
from bot.domain.tools import Effect


def save_effects(config: Path, effects: Mapping[str, Effect]) -> None:
    """All or nothing. On failure the error holds the answers, so that they are not lost."""
    target = config.resolve()  # Replace the file, not a link to it.
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        _write(draft, _edited(target.read_bytes().decode("utf-8-sig"), effects), like=target)
        load(draft)
        draft.replace(target)
    except (OSError, SetupError, TOMLKitError) as error:
        with suppress(OSError):
            draft.unlink()
        cause = error.strerror if isinstance(error, OSError) else str(error).replace(f"{draft}: ", "")
        raise SetupError(
            f"{config} was not changed: {cause}\nThese were your answers:\n\n{_edited('', effects)}"
        ) from None


def _edited(text: str, effects: Mapping[str, Effect]) -> str:
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    for name, effect in effects.items():
        # Keys are globs and a server chooses its names: a tool called * must not describe all the others.
        _rule(document, glob.escape(name))["effect"] = effect.value
    return document.as_string().replace("\n", "\r\n" if "\r\n" in text else "\n")


def _rule(document: MutableMapping[str, Any], key: str) -> Any:
    tools = document.setdefault("tools", tomlkit.table(is_super_table=True))
    if key not in tools:
        tools[key] = tomlkit.inline_table() if isinstance(tools, InlineTable) else tomlkit.table()
    return document["tools"][key]


def _write(draft: Path, text: str, like: Path) -> None:
    with draft.open("wb") as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
    shutil.copymode(like, draft)
    if os.name == "posix":
        with suppress(PermissionError):  # Under sudo, the engine's user must still be able to read it.
            os.chown(draft, like.stat().st_uid, like.stat().st_gid)
