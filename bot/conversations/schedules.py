"""Who may see and change which schedule."""

import logging
from collections.abc import Awaitable, Callable

from sqlalchemy import Connection

from bot.conversations import destinations
from bot.conversations.services import Services
from bot.domain.people import Speaker, Tier
from bot.domain.schedules import Run, Schedule
from bot.domain.voice import schedules as words
from bot.schedules import changes
from bot.schedules.changes import Change, Unchanged
from bot.store import schedules

log = logging.getLogger(__name__)


class _View:
    """What one person may be shown, in a place or, with none, to them alone. Each place is looked up once."""

    def __init__(self, services: Services, speaker: Speaker, here: str | None) -> None:
        self._services, self._speaker, self._here = services, speaker, here
        self._known: dict[object, bool] = {}

    async def has(self, schedule: Schedule) -> bool:
        plan, speaker = schedule.plan, self._speaker
        places, own = {plan.origin, plan.to.place}, plan.person == speaker.person
        if speaker.tier < plan.audience:
            return False
        if not own and not all([await self._once(self._reads, place) for place in places]):
            return False
        if self._here is None:
            return True
        if not await self._once(self._cleared, plan.audience):
            return False
        return self._here in places or all([await self._once(self._covers, place) for place in places])

    async def _once(self, ask: Callable[..., Awaitable[bool]], about: object) -> bool:
        if (ask, about) not in self._known:
            try:
                self._known[ask, about] = await ask(about)
            except Exception as error:  # noqa: BLE001 - what is in doubt is not shown
                log.warning("A schedule's place could not be looked up: %r", error)
                self._known[ask, about] = False
        return self._known[ask, about]

    async def _reads(self, place: str) -> bool:
        return await self._services.people.can_read(place, self._speaker.person)

    async def _cleared(self, audience: Tier) -> bool:
        return await self._services.people.clearance(self._here or "") >= audience

    async def _covers(self, place: str) -> bool:
        return not await destinations.is_wider(self._services, place, self._here or "")


async def visible(
    services: Services, speaker: Speaker, here: str | None = None, *, own: bool = False
) -> list[Schedule]:
    """Their own, and those whose places they can read. `here` is where others will read the answer too."""
    view = _View(services, speaker, here)
    stored = await services.db.run(schedules.every, speaker.person if own else None)
    found = [schedule for schedule in stored if await view.has(schedule)]
    return sorted(found, key=lambda s: (s.plan.person != speaker.person, s.wake_at is None, s.wake_at))


async def find(services: Services, speaker: Speaker, id: str, here: str | None = None) -> Schedule | None:
    """None too if they may not see it."""
    schedule = await services.db.run(schedules.get, id)
    return schedule if schedule and await _View(services, speaker, here).has(schedule) else None


async def history(services: Services, schedule: Schedule) -> list[Run]:
    return await services.db.run(schedules.runs, schedule.id)


def may_change(speaker: Speaker, schedule: Schedule, change: Change | None = None) -> bool:
    """No `change` stands for an edit. Nobody sets off a run that may have more rights than they have."""
    starts = change in (Change.RUN, Change.TRIAL, Change.RESUME)
    gave = change is Change.REVOKE and any(grant.by.person == speaker.person for grant in schedule.grants)
    needed = max(Tier.ADMIN, schedule.plan.tier) if starts else Tier.ADMIN
    return speaker.person == schedule.plan.person or gave or speaker.tier >= needed


def change(conn: Connection, speaker: Speaker, seen: Schedule, what: Change, now: float) -> str:
    """For one that `find` gave them. Returns what to tell them, or raises `Unchanged`."""
    schedule = schedules.get(conn, seen.id)
    if not schedule or schedule.edits != seen.edits:
        raise Unchanged(words.CHANGED_MEANWHILE)
    if not may_change(speaker, schedule, what):
        raise Unchanged(words.not_yours(schedule))
    return changes.apply(conn, schedule.id, what, speaker.person, now)
