"""Finds the `[[rules]]` that match a call. Importing CEL is slow, so only a config with rules gets here."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import cel
from cel.stdlib import STDLIB_FUNCTIONS

from bot.config.conditions import EXTENSIONS, LEVELS
from bot.config.settings import Settings, covers
from bot.domain.people import platform_of
from bot.policy.decide import Asked, Match
from bot.policy.rules import need_of

_FUNCTIONS: dict[str, Any] = {name: STDLIB_FUNCTIONS[name] for name in EXTENSIONS}


class Conditions:
    def __init__(self, settings: Settings) -> None:
        self._accounts = {account: accounts for accounts in settings.people.same for account in accounts}
        self._rules = [
            (Match(number, rule, need_of(rule)), cel.compile(rule.when) if rule.when else None)
            for number, rule in enumerate(settings.rules, 1)
        ]
        self._naming = cache(self._find_naming)

    def _find_naming(self, tool: str) -> Sequence[tuple[Match, cel.Program | None]]:
        return [(match, program) for match, program in self._rules if covers(match.rule.tool, tool)]

    def matches(self, asked: Asked) -> list[Match]:
        found, context = [], None
        for match, program in self._naming(asked.tool):
            if program is None:
                found.append(match)
                continue
            try:
                context = context or cel.Context(self._variables(asked), _FUNCTIONS)
                result = program.execute(context)
            except Exception as error:  # noqa: BLE001 - CEL raises many kinds, and each means hold
                found.append(replace(match, error=f"{type(error).__name__}: {error}"))
                continue
            if result is True:
                found.append(match)
            elif result is not False:
                found.append(replace(match, error="The result is not true or false."))
        return found

    def _variables(self, asked: Asked) -> dict[str, Any]:
        person, place = asked.speaker.person, asked.place
        return {
            **LEVELS,
            "tool": asked.tool,
            "args": asked.arguments,
            "trust": int(asked.floor),
            "speaker": {
                "id": person,
                "accounts": self._accounts.get(person, [person]),
                "platform": platform_of(person),
                "tier": int(asked.speaker.tier),
            },
            "place": {"id": place, "platform": platform_of(place), "clearance": int(asked.clearance)},
        }
