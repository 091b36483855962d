"""A function's signature and docstring as a tool's schema, and a call's JSON as its arguments."""

import inspect
import json
import re
from collections.abc import Callable
from typing import Annotated, Any, get_type_hints

from pydantic import ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from bot.domain.errors import SetupError
from bot.domain.tools import ToolFailed
from bot.plugin import Context

_ARGS = re.compile(r"^(?:Args|Arguments|Parameters):\n((?:[ \t]+.*\n?)+)", re.MULTILINE)
_CONFIG = ConfigDict(extra="forbid")


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        """Raises `SetupError`."""
        name, docstring = function.__name__, inspect.getdoc(function) or ""
        if not (description := _ARGS.sub("", docstring).strip()):
            raise SetupError(f"{name} needs a docstring, which tells the model what it does")
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise SetupError(f"{name} must return its result, not yield it")
        hints = get_type_hints(function, include_extras=True)
        parameters = inspect.signature(function).parameters.values()
        for p in parameters:
            if p.name not in hints or p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY):
                raise SetupError(f"The parameter {p.name} of {name} needs a type, and no *, ** or /")
        self.description = description
        self.contexts = [p.name for p in parameters if hints[p.name] is Context]
        # Fields have names of their own, since pydantic keeps some such as `json` and `schema` for itself.
        self._names = {f"p_{p.name}": p for p in parameters if p.name not in self.contexts}
        notes = _notes(docstring)
        fields: dict[str, Any] = {
            field: (
                Annotated[hints[p.name], Field(alias=p.name, **notes.get(p.name, {}))],
                ... if p.default is p.empty else p.default,
            )
            for field, p in self._names.items()
        }
        try:
            self._model = create_model(name, __config__=_CONFIG, **fields)
            self.schema = self._model.model_json_schema(schema_generator=_Untitled)
        except PydanticUserError as error:
            cause = error.message.partition(". ")[0]
            raise SetupError(f"A parameter of {name} has a type that JSON cannot hold: {cause}") from None
        del self.schema["title"]

    def bind(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Raises `ToolFailed`."""
        try:
            values = self._model.model_validate_json(json.dumps(arguments))
        except ValidationError as error:
            mistakes = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
            raise ToolFailed(f"Invalid arguments. {'; '.join(mistakes)}") from None
        return {parameter.name: getattr(values, field) for field, parameter in self._names.items()}


def _notes(docstring: str) -> dict[str, dict[str, Any]]:
    """The options of each field that an `Args:` section describes."""
    section = _ARGS.search(docstring)
    entries = re.split(r"\n(?=\S)", inspect.cleandoc(f"\n{section[1]}")) if section else ()
    found = (re.fullmatch(r"(\w+)(?: \(.*?\))?: (.*)", " ".join(entry.split())) for entry in entries)
    return {match[1]: {"description": match[2]} for match in found if match}
