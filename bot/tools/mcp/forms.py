"""Fills in a server's form, with one question card for each field."""

import math
from contextlib import suppress
from typing import Any

from jsonschema import Draft202012Validator
from mcp import types
from referencing import Registry

from bot.domain.voice import mcp as words
from bot.tools.scope import Scope

_MOST_FIELDS = 20
_MOST_BUTTONS = 8
_TRIES = 3
_CHECKED = ("type", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "format")
"""Not `pattern`, with which a server could stall the event loop."""
_DECLINE = types.ElicitResult(action="decline")

Field = dict[str, Any]


class _Declined(Exception):
    pass


async def fill(scope: Scope, server: str, form: types.ElicitRequestFormParams) -> types.ElicitResult:
    fields: dict[str, Field] = form.requested_schema.get("properties", {})
    required = form.requested_schema.get("required") or ()
    if len(fields) > _MOST_FIELDS:
        return _DECLINE
    if not fields and await scope.elicit(server, form.message, (words.YES, words.NO)) != words.YES:
        return _DECLINE
    content = {}
    try:
        for name, field in fields.items():
            question = words.field(form.message, field.get("title") or name, field.get("description", ""))
            value = await _ask(scope, server, question, field, optional=name not in required)
            if value is not None:
                content[name] = value
    except _Declined:
        return _DECLINE
    return types.ElicitResult(action="accept", content=content)


async def _ask(scope: Scope, server: str, question: str, field: Field, *, optional: bool) -> Any:
    """None leaves the field out."""
    options, default = _options(field), field.get("default")
    may_pass, several = optional or default is not None, field.get("type") == "array"
    passing = words.LEAVE_OUT if default is None else words.use_default(default)
    if options and not several and len(options) + may_pass <= _MOST_BUTTONS:
        choices = {**options, passing: default} if may_pass else options
        return choices[await _answer(scope, server, question, tuple(choices))]
    limits = {key: field[key] for key in _CHECKED if key in field}
    question += words.how_to_type(list(options), limits, passing if may_pass else None)
    validator = Draft202012Validator(
        limits, registry=Registry(), format_checker=Draft202012Validator.FORMAT_CHECKER
    )
    for attempt in range(_TRIES):
        typed = await _answer(scope, server, words.again(question) if attempt else question)
        if may_pass and typed == words.PASS:
            return default
        with suppress(KeyError, ValueError):
            if validator.is_valid(value := _parse(typed, field.get("type"), options)):
                return value
    raise _Declined


async def _answer(scope: Scope, server: str, question: str, choices: tuple[str, ...] = ()) -> str:
    if (answer := await scope.elicit(server, question, choices)) is None:
        raise _Declined
    return answer


def _options(field: Field) -> dict[str, Any]:
    """Values by their labels."""
    if field.get("type") == "boolean":
        return {words.YES: True, words.NO: False}
    field = field.get("items", field)
    titled = field.get("oneOf") or field.get("anyOf") or ()
    values = [option["const"] for option in titled] or field.get("enum", [])
    labels = [option.get("title") for option in titled] or field.get("enumNames", [])
    distinct = len(set(filter(None, labels))) == len(values)
    return dict(zip(map(str, labels if distinct else values), values, strict=True))


def _parse(typed: str, kind: str | None, options: dict[str, Any]) -> Any:
    if options:
        by_label = {label.casefold(): value for label, value in options.items()}
        if kind == "array":
            return [by_label[label.strip().casefold()] for label in typed.split(",")]
        return by_label[typed.casefold()]
    if kind in ("number", "integer"):
        if not math.isfinite(number := float(typed)):
            raise ValueError("JSON has no such number")
        return int(typed) if typed.lstrip("+-").isdecimal() else number
    return typed
