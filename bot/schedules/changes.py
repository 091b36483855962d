"""The transactions that change a schedule, for chat, the command line, the API and the config alike."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from enum import StrEnum, auto

from sqlalchemy import Connection

from bot.config.schedules import ScheduleSettings
from bot.domain.people import Thread
from bot.domain.schedules import Pause, Plan, Schedule, Timing, Trigger
from bot.domain.voice import code
from bot.domain.voice import schedules as words
from bot.schedules import runs
from bot.schedules.timing import first_after
from bot.store import audit, inbox, schedules
from bot.store.memory import entries
from bot.store.signals import emit

log = logging.getLogger(__name__)


class Change(StrEnum):
    PAUSE = auto()
    RESUME = auto()
    RUN = auto()
    TRIAL = auto()
    REVOKE = auto()
    DELETE = auto()


class Unchanged(Exception):
    """The message says why, and is fit to show. It is raised before anything is written."""


def save(conn: Connection, id: str, plan: Plan, now: float, *, configured: bool = False) -> Schedule:
    """Add a schedule or replace its plan, which ends its grants."""
    first = plan.timing.at or first_after(plan.timing, now, now)
    if not (old := schedules.get(conn, id)):
        schedules.add(conn, new := Schedule(id, plan, now, first, configured))
        return new
    _withdraw_queued(conn, id)
    if plan.timing != old.plan.timing:
        old = replace(old, since=now, next_due=first)
    if old.paused not in (None, Pause.BY_HAND):
        old = _resumed(old, now)
    new = replace(old, plan=plan, edits=old.edits + 1, grants=(), failures=0, wanted=None)
    schedules.update(conn, new)
    emit(conn, schedules.CHANGED)
    return new


def apply(conn: Connection, id: str, change: Change, by: str, now: float) -> str:
    """Whoever calls has checked that `by` may. Returns what to tell them, or raises `Unchanged`."""
    if not (schedule := schedules.get(conn, id)):
        raise Unchanged(words.no_such_schedule(id))
    match change:
        case Change.PAUSE:
            _withdraw_queued(conn, id)
            schedules.update(conn, schedule, paused=Pause.BY_HAND, wanted=None)
            said = words.paused(schedule)
        case Change.RESUME:
            schedules.update(conn, resumed := _resumed(schedule, now))
            said = words.resumed(resumed)
        case Change.RUN | Change.TRIAL:
            if schedule.wanted or runs.going_on(conn, id):
                raise Unchanged(words.still_running(schedule))
            trial = change is Change.TRIAL
            schedules.update(conn, schedule, wanted=Trigger.TRIAL if trial else Trigger.HAND, not_before=0)
            said = words.starting(schedule, trial=trial)
        case Change.REVOKE:
            schedules.update(conn, schedule, grants=())
            said = words.revoked(schedule)
        case Change.DELETE:
            if schedule.configured:
                raise Unchanged(words.in_the_config(schedule))
            remove(conn, id)
            said = words.deleted(schedule)
    record(conn, audit.Kind.REVOKED if change is Change.REVOKE else audit.Kind.DONE, id, change, by, now)
    emit(conn, schedules.CHANGED)
    return said


def record(conn: Connection, kind: audit.Kind, id: str, action: str, by: str, now: float) -> None:
    about = {"arguments": {"action": action, "id": id}}
    audit.record(conn, audit.Entry(now, kind, by, tool="schedules", content=about))


def _resumed(schedule: Schedule, now: float) -> Schedule:
    """Nothing is owed for the pause, except a schedule's only run."""
    timing = schedule.plan.timing
    due = schedule.next_due if timing.at or not schedule.paused else first_after(timing, schedule.since, now)
    return replace(schedule, paused=None, failures=0, next_due=due, not_before=0)


def remove(conn: Connection, id: str) -> None:
    _withdraw_queued(conn, id)
    schedules.remove(conn, id)
    entries.forget_schedule(conn, id)


def _withdraw_queued(conn: Connection, id: str) -> None:
    if (run := schedules.latest_started(conn, id)) and run.conversation:
        inbox.finish(conn, runs.queued(conn, run.conversation))
        runs.going_on(conn, id)  # Which marks the run as dropped, if nothing is left of it.


def sync(conn: Connection, configured: Mapping[str, ScheduleSettings], now: float) -> None:
    """Make the rows match the config."""
    known = {schedule.id: schedule.plan for schedule in schedules.configured(conn)}
    for name in known.keys() - configured.keys():
        remove(conn, name)
    for name, settings in configured.items():
        if (plan := _plan(name, settings)) == known.get(name):
            continue
        if name not in known and schedules.get(conn, name):
            log.error("[schedules.%s] is left out, as one made in chat has that id. Rename it.", name)
            continue
        if plan.timing.at and plan.timing.at < now - runs.LATE_SECONDS:
            log.warning("Schedule %s will not run: its time is more than a day past.", name)
        save(conn, name, plan, now, configured=True)


def _plan(name: str, written: ScheduleSettings) -> Plan:
    every, at = written.every, written.at
    return Plan(
        name,
        Timing(
            written.timezone,
            written.cron,
            every.total_seconds() if every else None,
            at.timestamp() if at else None,
        ),
        written.run_as,
        Thread(written.post_to, written.thread or ""),
        code(written.post_to),
        written.post_to,
        written.prompt or "",
        written.tool,
        written.arguments,
        tools=written.tools,
        persona=written.persona,
        dry_run=written.dry_run,
    )
