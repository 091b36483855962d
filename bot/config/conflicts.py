"""Mistakes between sections.

These checks read the raw document and pass over whatever is malformed, so that they are reported together
with the mistakes inside sections and not after those are fixed.
"""

from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from bot.config.mistakes import Mistake
from bot.config.settings import PLATFORMS
from bot.config.values import PERSON, PLACE, plugin_name, suggest
from bot.domain.people import platform_of

Table = dict[str, Any]


def conflicts(document: Table) -> Iterator[Mistake]:
    tiers: dict[str, str] = {}
    for tier, person in _listed(_table(document.get("people"))):
        if tiers.setdefault(person, tier) != tier:
            yield Mistake(
                ("people", tier), f"lists {person}, who is also in people.{tiers[person]}. Keep one"
            )
    platforms = {"terminal", *document.keys() & PLATFORMS}
    for name, schedule in _table(document.get("schedules")).items():
        for key, fix in _schedule_conflicts(_table(schedule), platforms, tiers):
            yield Mistake(("schedules", name, key), fix)
    plugins = (plugin_name(entry) for entry in _list(document.get("plugins")) if isinstance(entry, str))
    servers = [*_table(document.get("mcp")), *plugins]
    yield from _unknown_names(document, servers)
    for pattern, rule in _table(document.get("tools")).items():
        unquoted = any(isinstance(value, dict) for value in _table(rule).values())
        if not unquoted and (problem := _tool_conflict(pattern, servers, '[tools."{}"]')):
            yield Mistake(("tools", pattern), problem)
    for number, rule in enumerate(_list(document.get("rules"))):
        tool = _table(rule).get("tool")
        if isinstance(tool, str) and (problem := _tool_conflict(tool, servers, 'tool = "{}"')):
            yield Mistake(("rules", number, "tool"), problem)
    same = _list(_table(document.get("people")).get("same"))
    linked = [str(account) for accounts in same for account in _list(accounts)]
    for account, times in Counter(linked).items():
        if times > 1 and PERSON.fullmatch(account):
            yield Mistake(("people", "same"), f"has {account} twice. Put one person's accounts in one list")


def _unknown_names(document: Table, servers: list[str]) -> Iterator[Mistake]:
    named: list[tuple[tuple[str, ...], object, str]] = [
        (("persona",), document.get("persona"), "personas"),
        (("thinking", "judge"), _table(document.get("thinking")).get("judge"), "models"),
    ]
    for place, said in _table(document.get("places")).items():
        named.append((("places", place, "persona"), _table(said).get("persona"), "personas"))
        named += [(("places", place, "personas"), n, "personas") for n in _list(_table(said).get("personas"))]
    for name, table in _table(document.get("personas")).items():
        persona, key = _table(table), ("personas", name)
        named.append(((*key, "model"), persona.get("model"), "models"))
        named += [((*key, "servers"), n, "mcp") for n in _list(persona.get("servers")) if n not in servers]
        ruled = [_table(rule).get("tool") for rule in _list(persona.get("rules"))]
        yield from _unknown_tools((*key, "tools"), _list(persona.get("tools")), servers)
        yield from _unknown_tools((*key, "rules"), ruled, servers)
    for name, table in _table(document.get("schedules")).items():
        schedule, key = _table(table), ("schedules", name)
        named.append(((*key, "persona"), schedule.get("persona"), "personas"))
        yield from _unknown_tools((*key, "tool"), [schedule.get("tool")], servers)
        yield from _unknown_tools((*key, "tools"), _list(schedule.get("tools")), servers)
    for name, table in _table(_table(document.get("http")).get("webhooks")).items():
        yield from _unknown_tools(
            ("http", "webhooks", name, "tools"), _list(_table(table).get("tools")), servers
        )
    for where, value, section in named:
        if isinstance(value, str) and value not in (known := _table(document.get(section))):
            fix = suggest(value, known, "Add that table")
            yield Mistake(where, f"names no [{section}.NAME] table. {fix}")


def _unknown_tools(where: tuple[str, ...], tools: list[object], servers: list[str]) -> Iterator[Mistake]:
    problems = (_tool_conflict(tool, servers, '"{}"') for tool in tools if isinstance(tool, str))
    return (Mistake(where, problem) for problem in problems if problem)


def _table(value: object) -> Table:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def _listed(people: Table) -> Iterator[tuple[str, str]]:
    for tier, listed in people.items():
        if tier != "same":
            yield from ((tier, person) for person in _list(listed) if isinstance(person, str))


def _schedule_conflicts(
    schedule: Table, platforms: set[str], tiers: dict[str, str]
) -> Iterator[tuple[str, str]]:
    place, person = str(schedule.get("post_to")), str(schedule.get("run_as"))
    there = platform_of(place) if PLACE.fullmatch(place) else None
    home = platform_of(person) if PERSON.fullmatch(person) else None
    for key, platform in (("post_to", there), ("run_as", home)):
        if platform and platform not in platforms:
            yield key, f"is on {platform}, which is not configured. Add a [{platform}] table, or change it"
    if tiers.get(person) == "blocked":
        yield "run_as", "is in people.blocked. Name someone else"
    elif there and home and there != home and person not in tiers:
        yield "run_as", f"is on {home}, so has no tier on {there}. List {person} in [people]"


def _tool_conflict(pattern: str, servers: list[str], form: str) -> str | None:
    server, dot, _ = pattern.partition(".")
    if dot and not any(fnmatchcase(name, server) for name in servers):
        fix = suggest(server, servers, "Add its [mcp.NAME] table, or remove this one")
        return f"names no configured MCP server. {fix}"
    server, _, tool = pattern.partition("__")
    if not dot and server in servers:
        return "matches no tool. Write " + form.format(f"{server}.{tool or '*'}")
    return None
