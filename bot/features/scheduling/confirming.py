"""The `schedule` tool: the card that confirms a draft, its trial run, and the row."""

from dataclasses import replace
from itertools import islice

from sqlalchemy import Connection

from bot.conversations import destinations
from bot.conversations.feature import Act, Pressed, turn_of
from bot.conversations.holding import deciding
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.people import Tier
from bot.domain.schedules import Timing
from bot.domain.tools import Effect, ToolFailed
from bot.domain.voice import schedules as words
from bot.features.scheduling import drafting
from bot.policy import Refuse
from bot.schedules import changes, runs, timing
from bot.store import conversations, schedules, turns
from bot.tools.tool import Listed, Offer, Screening, Use, digest, rule, takes

TRIAL = "trial"


def _is_full(conn: Connection, person: str, id: str | None, most: int) -> bool:
    theirs = schedules.every(conn, person)
    return sum(not s.configured and s.next_due is not None and s.id != id for s in theirs) >= most


async def _screen(use: Use) -> Screening:
    turn, draft = turn_of(use), await drafting.draft(use)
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
    turn, draft = turn_of(use), await drafting.draft(use)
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
        persona = drafting.persona_for(services.settings, action.requester, here.place, asked)
        plan = drafting.plan_of(action.call.arguments, Timing(), action.requester, here.address, persona)
        plan = replace(plan, dry_run=True)
        partner = action.requester.person if here.direct else None
        runs.start(conn, plan, here.place, here.thread, now, floor=action.floor, direct_with=partner)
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
