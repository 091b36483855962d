"""The tools that the model is offered, each with its rule."""

import json
import logging
import re
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from hashlib import sha256
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry

from bot.config.settings import Settings
from bot.domain.model import ToolSpec
from bot.domain.tools import Tool, ToolRule
from bot.policy.rules import rule_for
from bot.tools.scope import Scope

log = logging.getLogger(__name__)


def digest(*values: object) -> str:
    return sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True, slots=True)
class Listed:
    name: str
    description: str
    schema: dict[str, Any]
    rule: ToolRule
    run: Callable[[dict[str, Any], Scope], Awaitable[str]]

    @property
    def definition(self) -> str:
        return digest(self.name, self.description, self.schema)


class Catalog:
    """One sorted list for every place and speaker, so that provider caches hit."""

    def __init__(self, tools: Iterable[Listed]) -> None:
        self._by_name = {tool.name: tool for tool in tools}
        self._by_wire_name: dict[str, Listed] = {}
        for name, tool in sorted(self._by_name.items()):
            self._by_wire_name[self._wire_name(name)] = tool
        self.specs = [ToolSpec(name, t.description, t.schema) for name, t in self._by_wire_name.items()]
        self._validators: dict[str, Validator] = {}

    def _wire_name(self, name: str) -> str:
        wire = name.replace(".", "__", 1)
        if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", wire) and wire not in self._by_wire_name:
            return wire
        return f"{re.sub(r'[^A-Za-z0-9_-]', '_', wire)[:55]}_{digest(name)[:8]}"

    def called(self, wire_name: str) -> Listed | None:
        return self._by_wire_name.get(wire_name)

    def named(self, name: str) -> Listed | None:
        return self._by_name.get(name)

    def validator(self, tool: Listed) -> Validator:
        if tool.name not in self._validators:
            dialect = validator_for(tool.schema, default=Draft202012Validator)
            # An empty registry, so that a server's `$ref` cannot make this process fetch a URL.
            self._validators[tool.name] = dialect(tool.schema, registry=Registry())
        return self._validators[tool.name]


def from_servers(tools: Iterable[Tool], settings: Settings) -> list[Listed]:
    """Also tells the operator where the config and the servers do not meet."""
    listed = [_listed(tool, settings) for tool in tools]
    if undescribed := sorted(tool.name for tool in listed if not tool.rule.described):
        log.warning(
            "Undescribed tools need an owner's approval for every call: %s. Run `threadhand tools review`.",
            ", ".join(undescribed),
        )
    for pattern in settings.tools:
        if not any(tool.name == pattern or fnmatchcase(tool.name, pattern) for tool in listed):
            log.warning('[tools."%s"] matches no tool. Names look like server.tool.', pattern)
    return listed


def _listed(tool: Tool, settings: Settings) -> Listed:
    rule = rule_for(tool.name, tool.claimed_effect, settings)
    return Listed(tool.name, tool.description, tool.schema, rule, lambda arguments, _: tool.run(arguments))
