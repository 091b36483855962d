"""The tools that the model is offered, each with its rule."""

import json
import logging
import re
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry

from bot.config.settings import Settings, covers
from bot.domain.model import ToolSpec
from bot.domain.tools import Effect, Tool, ToolRule
from bot.policy import Policy
from bot.tools.scope import Scope

log = logging.getLogger(__name__)


def digest(*values: object) -> str:
    return sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True, slots=True)
class Listed:
    name: str
    description: str
    schema: dict[str, Any]
    rule: ToolRule | None
    """None if it is the operator's to say."""
    run: Callable[[dict[str, Any], Scope], Awaitable[str]]
    claimed_effect: Effect | None = None

    def rule_in(self, policy: Policy) -> ToolRule:
        return self.rule or policy.rule_for(self.name, self.claimed_effect)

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

    def report(self, settings: Settings, policy: Policy) -> None:
        """Tell the operator where the config and the servers do not meet."""
        tools = self._by_name.values()
        if undescribed := sorted(tool.name for tool in tools if not tool.rule_in(policy).described):
            log.warning(
                "Undescribed tools need an owner's approval for every call: %s. "
                "Run `threadhand tools review`.",
                ", ".join(undescribed),
            )
        for pattern in settings.tools:
            if not any(covers(pattern, tool.name) for tool in tools if not tool.rule):
                log.warning('[tools."%s"] matches no tool. Names look like server.tool.', pattern)
        for number in policy.idle_rules(self._by_name):
            log.warning("Rule %d matches no tool, so it guards nothing.", number)


def from_server(tool: Tool) -> Listed:
    return Listed(
        tool.name,
        tool.description,
        tool.schema,
        None,
        lambda arguments, _: tool.run(arguments),
        tool.claimed_effect,
    )
