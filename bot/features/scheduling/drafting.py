"""The `schedule` tool: from a person's wish to the card that confirms it, and on to the row."""

import json
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from sqlalchemy import Connection

from bot.config.settings import Settings, covers
from bot.conversations import deciding, destinations, personas
from bot.conversations import schedules as access
from bot.conversations.feature import Act, Pressed, turn_of
from bot.conversations.services import Services
from bot.conversations.turn import LiveTurn
from bot.domain import voice
from bot.domain.people import Speaker, Thread, Tier, platform_of
from bot.domain.schedules import Plan, Schedule, Timing
from bot.domain.tools import Effect, ToolFailed
from bot.domain.voice import places
from bot.domain.voice import schedules as words
from bot.policy import Refuse
from bot.schedules import changes, runs, timing
from bot.store import conversations, schedules, turns
from bot.tools.judging import validate
from bot.tools.tool import Listed, Offer, Screening, Use, digest, rule, takes

TRIAL = "trial"
_ASK_FOR_ZONE = "Their time zone is not known. Ask them, and pass it as `timezone`. It is then remembered."


@dataclass(frozen=True, slots=True)
class _Draft:
    arguments: dict[str, Any]
    """Complete, so that drafting from them again gives the same."""
    plan: Plan
    old: Schedule | None
    wider: bool


async def _draft(use: Use) -> _Draft:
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
    persona = _persona(
        services.settings, speaker, to.thread.place, turn.persona, old.plan.persona if old else None
    )
    plan = _plan(arguments, when, speaker, to.thread, persona)
    plan = replace(plan, label=to.label, origin=turn.place, audience=audience)
    return _Draft(arguments, plan, old, to.wider)


def _persona(settings: Settings, by: Speaker, place: str, *wanted: str | None) -> str | None:
    """The first that they may choose there. None for the place's own, whichever that is by then."""
    choices = set(personas.allowed(settings, place, by.tier)) - {personas.default(settings, place)}
    return next((name for name in wanted if name in choices), None)


def _plan(arguments: dict[str, Any], when: Timing, by: Speaker, to: Thread, persona: str | None) -> Plan:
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

    def operators(name: str) -> str:
        return tool.name if (tool := turn.catalog.called(name)) else name.replace("__", ".", 1)

    if "tool" in arguments:
        if not (tool := usable.get(operators(arguments["tool"]))):
            raise ToolFailed("`tool` must be one of your tools, and not one that needs a person present.")
        checked = validate(tool, json.dumps(arguments.get("arguments", {})), turn.services.mask)
        if isinstance(checked, str):
            raise ToolFailed(f"`arguments` does not fit that tool. {checked[:1000]}")
        return {"tool": tool.name} | (
            {"tools": [tool.name]} if "tools" in arguments or turn.bounds.tools else {}
        )
    patterns = [operators(name) for name in arguments.get("tools", ["*"])]
    if idle := [pattern for pattern in patterns if not any(covers(pattern, name) for name in usable)]:
        raise ToolFailed(f"No tool that a run could use matches {idle[0]!r}.")
    if turn.bounds.tools is not None:
        return {"tools": sorted(name for name in usable if any(covers(p, name) for p in patterns))}
    return {"tools": patterns} if "tools" in arguments else {}


def _is_full(conn: Connection, person: str, id: str | None, most: int) -> bool:
    theirs = schedules.every(conn, person)
    return sum(not s.configured and s.next_due is not None and s.id != id for s in theirs) >= most


async def _screen(use: Use) -> Screening:
    turn, draft = turn_of(use), await _draft(use)
    services, plan, old, now = turn.services, draft.plan, draft.old, turn.services.now()
    confirmed = turn.action and any(call.call_id == use.id for call in turn.action.calls)
    if plan.timing.at and plan.timing.at <= now and not confirmed:
        raise ToolFailed(words.in_the_past(now, plan.timing.zone))
    most = services.settings.scheduling.per_person
    if await services.db.run(_is_full, plan.person, old.id if old else None, most):
        return Screening(Refuse(words.too_many(most)))
    since = old.since if old and old.plan.timing == plan.timing else now
    details = (
        *([words.replaces(old)] if old else []),
        *words.terms(plan, list(islice(timing.times_after(plan.timing, since, now), 3))),
        *([words.wider(plan.label)] if draft.wider else []),
    )
    return Screening(
        risk=words.WHY_CONFIRM, arguments=draft.arguments, details=details, buttons=((words.TRIAL, TRIAL),)
    )


async def _schedule(use: Use) -> str:
    turn, draft = turn_of(use), await _draft(use)
    services, plan = turn.services, draft.plan
    id = draft.old.id if draft.old else digest(turn.record.request, use.first_id)[:8]
    most, now, when = services.settings.scheduling.per_person, services.now(), plan.timing

    def save(conn: Connection) -> str:
        if _is_full(conn, plan.person, id, most):
            raise ToolFailed(words.too_many(most))
        if draft.old and not schedules.get(conn, id):
            raise ToolFailed(words.CHANGED_MEANWHILE)
        if (when.cron or when.zone != "UTC") and not schedules.zone_of(conn, plan.person):
            schedules.keep_zone(conn, plan.person, when.zone)
        return words.line(changes.save(conn, id, plan, now))

    return f"Saved:\n{await services.db.run(save)}"


async def trial(services: Services, pressed: Pressed) -> Act:
    """A dry run of what a card proposes. Nothing is confirmed yet, so it reports under the card."""

    def start(conn: Connection) -> str:
        now = services.now()
        if isinstance(action := deciding.waiting(conn, "".join(pressed.parts), now), str):
            return action
        if action.call.tool != TOOL.name or action.requester.person != pressed.speaker.person:
            return voice.NOT_YOUR_BUTTON
        here, asked = conversations.get(conn, action.conversation), turns.get(conn, action.turn).persona
        persona = _persona(services.settings, action.requester, here.place, asked)
        plan = _plan(action.call.arguments, Timing(), action.requester, here.address, persona)
        plan = replace(plan, dry_run=True)
        runs.start(conn, plan, here.place, here.thread, now, floor=action.floor, direct=here.direct)
        return words.TRIAL_STARTED

    return start


_TEXT = {"type": "string"}
TOOL = Listed(
    "schedule",
    "Run a task later or repeatedly, as the speaker, who confirms on a card. With id, edit that schedule.",
    takes(
        {},
        {
            "when": _TEXT | {"maxLength": 200, "description": f"{timing.FORMS}, in their local time"},
            "prompt": _TEXT
            | {"pattern": r"\S", "maxLength": 4000, "description": "A run sees nothing of this conversation"},
            "post_to": _TEXT | {"description": destinations.FORMS},
            "timezone": _TEXT | {"description": "IANA. Only if they name one"},
            "tools": {"type": "array", "items": _TEXT, "description": "The only ones it may use"},
            "tool": _TEXT | {"description": "In place of prompt: one fixed call"},
            "arguments": {"type": "object"},
            "dry_run": {"type": "boolean"},
            "id": _TEXT,
        },
    )
    | {"additionalProperties": False},
    rule(Tier.MEMBER, Effect.WRITE, hold=True),
    _schedule,
    screen=_screen,
    offer=Offer.ATTENDED,
)
