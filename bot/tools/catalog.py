"""The tools that one turn may call, and how the model is offered them."""

import logging
import re
from collections.abc import Iterable
from functools import lru_cache

from jsonschema import Draft202012Validator
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry

from bot.config.settings import Settings, covers
from bot.domain.model import ToolSpec
from bot.policy import Policy
from bot.tools import finding
from bot.tools.tool import Listed, digest

log = logging.getLogger(__name__)


class Catalog:
    """One sorted list for every speaker, so that provider caches hit."""

    def __init__(self, tools: Iterable[Listed], most_listed: int | None = None) -> None:
        """With more than `most_listed` tools from servers and plugins, the model searches for those."""
        self._by_name = {tool.name: tool for tool in tools}
        self._by_wire_name: dict[str, Listed] = {}
        # Names that fit come first, so that none loses its own to a tool that had to be renamed.
        for name, tool in sorted(self._by_name.items(), key=lambda item: ("." in item[0], item[0])):
            self._by_wire_name[self._wire_name(name)] = tool
        hidden = {wire: tool for wire, tool in self._by_wire_name.items() if "." in tool.name}
        self.searched = most_listed is not None and len(hidden) > most_listed
        shown = {w: tool for w, tool in self._by_wire_name.items() if not (self.searched and w in hidden)}
        self.specs = [ToolSpec(wire, tool.description, tool.schema) for wire, tool in shown.items()]
        if self.searched:
            finder = finding.finder(hidden)
            self._by_wire_name[finder.name] = finder
            self.specs += [ToolSpec(finder.name, finder.description, finder.schema), finding.USE_TOOL]
        self.specs.sort(key=lambda spec: spec.name)
        self.instructions = "\n".join(dict.fromkeys(t.instructions for t in shown.values() if t.instructions))

    @property
    def tools(self) -> Iterable[Listed]:
        return self._by_name.values()

    def _wire_name(self, name: str) -> str:
        wire = name.replace(".", "__", 1)
        if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", wire) and wire not in self._by_wire_name:
            return wire
        return f"{re.sub(r'[^A-Za-z0-9_-]', '_', wire)[:55]}_{digest(name)[:8]}"

    def called(self, name: str) -> Listed | None:
        """By the model's name for it, or the operator's."""
        return self._by_wire_name.get(name) or self._by_name.get(name)

    def named(self, name: str) -> Listed | None:
        return (self._by_wire_name if name == finding.FIND_TOOLS else self._by_name).get(name)

    def report(self, settings: Settings, policy: Policy) -> None:
        """Tell the operator where the config and the servers do not meet."""
        if undescribed := sorted(tool.name for tool in self.tools if not tool.rule_in(policy).described):
            log.warning(
                "Undescribed tools need an owner's approval for every call: %s. "
                "Run `threadhand tools review`.",
                ", ".join(undescribed),
            )
        # A personal server's tools are unknown until someone signs in, and an unused one's for good.
        unknown = {name for name, s in settings.mcp.items() if s.sign_in or name not in settings.used_servers}
        for pattern in settings.tools.keys() - self._by_name.keys():
            matched = any(covers(pattern, tool.name) for tool in self.tools if not tool.rule)
            if not matched and pattern.partition(".")[0] not in unknown:
                log.warning('[tools."%s"] matches no tool. Names look like server.tool.', pattern)
        for number in policy.idle_rules(self._by_name):
            if settings.rules[number - 1].tool.partition(".")[0] not in unknown:
                log.warning("Rule %d matches no tool, so it guards nothing.", number)
        for name, persona in settings.personas.items():
            for pattern in (*(persona.tools or ()), *(rule.tool for rule in persona.rules)):
                matched = any(covers(pattern, tool) for tool in self._by_name)
                if not matched and pattern.partition(".")[0] not in unknown:
                    log.warning('personas.%s names "%s", which matches no tool.', name, pattern)


@lru_cache(maxsize=1024)
def validator(tool: Listed) -> Validator:
    dialect = validator_for(tool.schema, default=Draft202012Validator)
    # An empty registry, so that a server's `$ref` cannot make this process fetch a URL.
    return dialect(tool.schema, registry=Registry())
