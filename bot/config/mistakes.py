"""Puts what tomllib and pydantic found into an operator's words."""

import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args, get_origin

from pydantic_core import ErrorDetails

from bot.config.section import Section
from bot.config.settings import Settings
from bot.config.values import nearest

Key = Sequence[str | int]

_FIXES = {
    "missing": "is missing. Add it",
    "value_error": "{error}",
    "literal_error": "must be {expected}",
    "enum": "must be {expected}",
    "string_type": "must be text in quotes",
    "path_type": "must be a path in quotes",
    "bool_type": "must be true or false, without quotes",
    "int_type": "must be a whole number, without quotes",
    "float_type": "must be a number, without quotes",
    "greater_than": "must be greater than {gt:.0f}",
    "greater_than_equal": "must be at least {ge:.0f}",
    "less_than_equal": "must be at most {le:.0f}",
    "tuple_type": "must be a list in square brackets",
    "dict_type": "must be a table of key = value pairs",
    "model_type": "must be a table of key = value pairs",
}


@dataclass(frozen=True, slots=True)
class Mistake:
    key: Key
    fix: str
    """Reads on from the key: "must be ..."."""

    def __str__(self) -> str:
        return f"{''.join(map(_written, self.key)).removeprefix('.')} {self.fix}."


def syntax_fix(text: str, cause: str) -> str:
    """For what stands where tomllib stopped. It never quotes the line, which could hold a secret."""
    rest = ""
    if at := re.search(r"line (\d+), column (\d+)", cause):
        line, column = text.split("\n")[int(at[1]) - 1], int(at[2]) - 1
        rest = line[column:]
        if "\\" in line[:column]:
            return "If that is a Windows path, put it in 'single quotes', which leave backslashes alone"
    if rest.startswith("```"):
        return "Remove the ``` lines that were copied with it"
    if not rest[:1].isascii():
        name = unicodedata.name(rest[0], "hidden character").lower()
        return f'A {name} stands there. Retype it, with plain spaces and "straight quotes"'
    return (
        'Look for a repeated key or an unclosed bracket, and put "quotes" around text and around keys that '
        "hold : or *"
    )


def explain(error: ErrorDetails, root: type[Section] = Settings) -> Mistake:
    key = [part for part in error["loc"] if part != "[key]"]
    if error["type"] == "extra_forbidden":
        return unknown_key(key, error["input"], root)
    if error["type"] == "tuple_type" and isinstance(error["input"], dict):
        return Mistake(key, f"must be a list. For a table, write [[{'.'.join(map(str, key))}]]")
    fix = _FIXES.get(error["type"])
    return Mistake(key, fix.format_map(error.get("ctx", {})) if fix else f"is not valid: {error['msg']}")


def unknown_key(key: Key, value: object, root: type[Section] = Settings) -> Mistake:
    table, name = key[:-1], str(key[-1])
    known = _keys(_section_at(table, root))
    if key[0] == "tools" and isinstance(value, dict):
        return Mistake(key, f'needs quotes around the name of the tool: [tools."{key[1]}.{name}"]')
    if re.search(r"(token|key|secret|password)$", name, re.IGNORECASE) and isinstance(value, str):
        return Mistake(key, "is not a setting. Remove it: tokens and keys go in .env, beside this file")
    if match := nearest(name, known):
        return Mistake(key, f"is not a setting. The nearest is {match}")
    if name in _keys(root) and not isinstance(value, dict):
        return Mistake(key, "is not a setting here. Move it to the top of the file, above the first [table]")
    return Mistake(key, f"is not a setting. Remove it, or use one of {', '.join(known)}")


def _written(part: str | int) -> str:
    if isinstance(part, int):
        return f" (item {part + 1})"
    return f".{part}" if re.fullmatch(r"[\w-]+", part, re.ASCII) else f".{json.dumps(part)}"


def _keys(section: type[Section]) -> list[str]:
    return [name for name, field in section.model_fields.items() if not field.exclude]


def _section_at(table: Key, section: type[Section]) -> type[Section]:
    parts = iter(table)
    for part in parts:
        kind: Any = section.model_fields[str(part)].annotation
        if get_origin(kind) in (dict, tuple):
            next(parts)  # The entry's own name or number.
        section = next(k for k in (kind, *get_args(kind)) if isinstance(k, type) and issubclass(k, Section))
    return section
