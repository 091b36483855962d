"""The one timer. Every replica runs it, and the store decides which of them starts a run."""

import asyncio
import logging
import math
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.conversations import destinations, personas
from bot.conversations.services import Services
from bot.domain.channel import Refused
from bot.domain.people import Thread, Tier
from bot.domain.schedules import Pause, Schedule
from bot.domain.workers import nap
from bot.schedules import changes, runs
from bot.store import schedules

log = logging.getLogger(__name__)

LOOK_SECONDS = 2
"""At the latest, because a timer notices neither a change of the clock nor the command line."""
AT_ONCE = 25
"""In one transaction, so that people's messages get their turn at the store."""
PATIENCE_SECONDS = 30
RETRY_SECONDS = 60
TIDY_SECONDS = 86_400
KEPT_SECONDS = 30 * 86_400


@dataclass(frozen=True, slots=True)
class _Check:
    """What must still hold for a run. Schedules that agree in this share their look-ups."""

    person: str
    to: Thread
    audience: Tier
    configured: bool
    persona: str | None
    tier: Tier


@dataclass(frozen=True, slots=True)
class _Clear:
    direct_with: str | None


_Found = _Clear | Pause | None
"""None if the platform could not be asked."""


async def keep_time(services: Services) -> None:
    db, now, woken = services.db, services.now, asyncio.Event()
    synced, tidied_at = None, 0.0
    with services.listening(schedules.CHANGED.topic, lambda _: woken.set()):
        while True:
            if (configured := services.settings.schedules) is not synced:
                await db.run(changes.sync, synced := configured, now())
            if now() - tidied_at > TIDY_SECONDS:
                await db.run(_tidy, tidied_at := now())
            woken.clear()
            due, wake_at = await db.run(_look, now())
            if due:
                await _start(services, due)
            else:
                await nap(min(wake_at - now(), LOOK_SECONDS), woken)


def _look(conn: Connection, now: float) -> tuple[list[Schedule], float]:
    """Those that are due, and when the first one is."""
    if (wake_at := schedules.next_wake(conn)) is None:
        return [], math.inf
    return schedules.due(conn, now, AT_ONCE) if wake_at <= now else [], wake_at


def _tidy(conn: Connection, now: float) -> None:
    for id in schedules.spent(conn, now - KEPT_SECONDS):
        changes.remove(conn, id)


async def _start(services: Services, due: list[Schedule]) -> None:
    checks = [
        _Check(s.plan.person, s.plan.to, s.plan.audience, s.configured, s.plan.persona, s.plan.tier)
        for s in due
    ]
    distinct = set(checks)
    found = dict(zip(distinct, await asyncio.gather(*(_try(services, c) for c in distinct)), strict=True))
    pairs = [(schedule, found[check]) for schedule, check in zip(due, checks, strict=True)]
    await services.db.run(_act, pairs, services.now())


def _act(conn: Connection, pairs: list[tuple[Schedule, _Found]], now: float) -> None:
    for schedule, found in pairs:
        if isinstance(found, _Clear):
            runs.claim(conn, schedule, now, direct_with=found.direct_with)
        elif found:
            runs.halt(conn, schedule, found, now)
        else:
            schedules.update(conn, schedule, not_before=now + RETRY_SECONDS)


async def _try(services: Services, check: _Check) -> _Found:
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            return await _look_up(services, check)
    except Exception as error:  # noqa: BLE001 - the run waits, and the schedule is not paused for it
        log.warning("A run for %s waits, as a look-up failed: %r", check.to.place, error)
        return None


async def _look_up(services: Services, check: _Check) -> _Found:
    place = check.to.place
    if not await services.connections.started(place):
        return Pause.SHUT_OUT
    speaker = await services.people.speaker(check.person, place)
    if speaker.tier is Tier.BLOCKED:
        return Pause.LEFT
    try:
        found = await services.connections.of(place).directory.place(place)
    except Refused:
        return Pause.SHUT_OUT
    if not speaker.looked_up and not check.configured:
        return None
    if found.direct_with and speaker.tier is Tier.GUEST:
        return Pause.SHUT_OUT
    if not check.configured and not await destinations.may_post(services, check.person, check.to):
        return Pause.SHUT_OUT
    if check.audience > Tier.GUEST and await services.people.known_clearance(place) < check.audience:
        return Pause.EXPOSED
    if personas.is_barred(services.settings, check.persona, place, min(speaker.tier, check.tier)):
        return Pause.NO_PERSONA if speaker.looked_up else None
    return _Clear(found.direct_with)
