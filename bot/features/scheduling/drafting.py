"""From the `schedule` tool's arguments to a plan that its speaker may make. Raises `ToolFailed`."""

import json
from dataclasses import dataclass, replace
from typing import Any

from bot.config.settings import Settings, covers
from bot.conversations import destinations, personas
from bot.conversations import schedules as access
from bot.conversations.feature import turn_of
from bot.conversations.running.turn import LiveTurn
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.people import Speaker, Thread, Tier, platform_of
from bot.domain.schedules import Plan, Schedule, Timing
from bot.domain.tools import ToolFailed
from bot.domain.voice import places
from bot.domain.voice import schedules as words
from bot.schedules import timing
from bot.store import schedules
from bot.tools.judging import validate
from bot.tools.tool import Offer, Use

_ASK_FOR_ZONE = "Their time zone is not known. Ask them, and pass it as `timezone`. It is then remembered."


@dataclass(frozen=True, slots=True)
class Draft:
    arguments: dict[str, Any]
    """Complete, so that drafting from them again gives the same."""
    plan: Plan
    old: Schedule | None
    wider: bool


async def draft(use: Use) -> Draft:
    turn, given = turn_of(use), use.arguments
    services, speaker = turn.services, turn.speaker
    old = await _editable(turn, given["id"]) if "id" in given else None
    arguments = _kept(old.plan, given) | given if old else dict(given)
    if "when" not in arguments or ("prompt" in arguments) == ("tool" in arguments):
        raise ToolFailed("Give `when`, and either `prompt` or `tool`.")
    when = await _timing(turn, arguments)
    to = await destinations.resolve(
        services, speaker, turn.conversation.address, arguments.get("post_to", "here")
    )
    if to.thread.platform != platform_of(speaker.person):
        raise ToolFailed(places.no_such_place(to.thread.place))
    audience = max(turn.audience, old.plan.audience if old else Tier.GUEST)
    if to.clearance < audience:
        raise ToolFailed(words.too_open(to.label))
    arguments |= {"timezone": when.zone, "post_to": to.thread.key} | _permitted(turn, arguments)
    if when.at:
        arguments["when"] = timing.written(when)
    persona = persona_for(
        services.settings, speaker, to.thread.place, turn.persona, old.plan.persona if old else None
    )
    plan = plan_of(arguments, when, speaker, to.thread, persona)
    plan = replace(plan, label=to.label, origin=turn.place, audience=audience)
    return Draft(arguments, plan, old, to.wider)


def persona_for(settings: Settings, by: Speaker, place: str, *wanted: str | None) -> str | None:
    """The first that they may choose there. None for the place's own, whichever that is by then."""
    choices = set(personas.allowed(settings, place, by.tier)) - {personas.default(settings, place)}
    return next((name for name in wanted if name in choices), None)


def plan_of(arguments: dict[str, Any], when: Timing, by: Speaker, to: Thread, persona: str | None) -> Plan:
    prompt, tool, tools = arguments.get("prompt", ""), arguments.get("tool"), arguments.get("tools")
    return Plan(
        words.title(prompt or tool or ""),
        when,
        by.person,
        to,
        voice.code(to.place),
        to.place,
        prompt,
        tool,
        arguments.get("arguments", {}) if tool else {},
        by.tier,
        tools=None if tools is None else tuple(tools),
        persona=persona,
        dry_run=arguments.get("dry_run", False),
    )


async def _editable(turn: LiveTurn, id: str) -> Schedule:
    if not (old := await access.find(turn.services, turn.speaker, id, turn.place)):
        raise ToolFailed(words.no_such_schedule(id))
    if old.configured:
        raise ToolFailed(words.in_the_config(old))
    if not access.may_change(turn.speaker, old):
        raise ToolFailed(words.not_yours(old))
    return old


def _kept(plan: Plan, given: dict[str, Any]) -> dict[str, Any]:
    """What an edit leaves as it is. The card shows all of it, since the editor now answers for it."""
    kept: dict[str, Any] = {"when": timing.written(plan.timing), "post_to": plan.to.key}
    if plan.timing.cron or plan.timing.zone != "UTC" or "when" not in given:
        kept["timezone"] = plan.timing.zone
    if plan.prompt and "tool" not in given:
        kept["prompt"] = plan.prompt
    elif plan.tool and "prompt" not in given:
        kept |= {"tool": plan.tool, "arguments": plan.arguments}
    if plan.tools is not None:
        kept["tools"] = list(plan.tools)
    return kept | ({"dry_run": True} if plan.dry_run else {})


async def _timing(turn: LiveTurn, arguments: dict[str, Any]) -> Timing:
    services, person = turn.services, turn.speaker.person
    zone = arguments.get("timezone") or await _zone_of(services, person)
    try:
        when = timing.parse(arguments["when"], zone, services.now())
        timing.check_gap(when, services.settings.scheduling.least_interval, services.now())
    except timing.NeedsZone:
        raise ToolFailed(_ASK_FOR_ZONE) from None
    except ValueError as mistake:
        raise ToolFailed(str(mistake)) from None
    return when


async def _zone_of(services: Services, person: str) -> str | None:
    try:
        zone = await services.connections.of(person).directory.timezone(person)
    except Exception:  # noqa: BLE001 - they can be asked instead
        zone = None
    return zone or await services.db.run(schedules.zone_of, person)


def _permitted(turn: LiveTurn, arguments: dict[str, Any]) -> dict[str, Any]:
    """Checks the tools that it names. A request that is kept to some tools hands on no others."""
    usable = {tool.name: tool for tool in turn.catalog.tools if tool.offer is not Offer.ATTENDED}

    def dotted(name: str) -> str:
        """As the config writes it, rather than the model."""
        return tool.name if (tool := turn.catalog.called(name)) else name.replace("__", ".", 1)

    if "tool" in arguments:
        if not (tool := usable.get(dotted(arguments["tool"]))):
            raise ToolFailed("`tool` must be one of your tools, and not one that needs a person present.")
        checked = validate(tool, json.dumps(arguments.get("arguments", {})), turn.services.mask)
        if isinstance(checked, str):
            raise ToolFailed(f"`arguments` does not fit that tool. {checked[:1000]}")
        narrowed = "tools" in arguments or turn.bounds.tools
        return {"tool": tool.name, "tools": [tool.name]} if narrowed else {"tool": tool.name}
    patterns = [dotted(name) for name in arguments.get("tools", ["*"])]
    if idle := [pattern for pattern in patterns if not any(covers(pattern, name) for name in usable)]:
        raise ToolFailed(f"No tool that a run could use matches {idle[0]!r}.")
    if turn.bounds.tools is not None:
        return {"tools": sorted(name for name in usable if any(covers(p, name) for p in patterns))}
    return {"tools": patterns} if "tools" in arguments else {}
