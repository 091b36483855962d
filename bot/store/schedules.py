"""Schedules, their latest runs, and the time zones that people have given."""

from dataclasses import replace
from typing import Any, cast

from sqlalchemy import ColumnElement, Connection, Row, bindparam, func, select

from bot.domain.events import Ending
from bot.domain.schedules import Run, Schedule, Skip, Trigger
from bot.store.codec import Json
from bot.store.signals import Notice, emit
from bot.store.tables import schedule_runs, time_zones
from bot.store.tables import schedules as table

CHANGED = Notice("schedules")
KEPT_RUNS = 50

c, r = table.c, schedule_runs.c
_SCHEDULE = Json[Schedule](Schedule)
_OUTCOMES: dict[str, Ending | Skip] = {outcome: outcome for kind in (Ending, Skip) for outcome in kind}
_BY_ID = select(c.body).where(c.id == bindparam("id_"))
_NEXT = select(func.min(c.wake_at))
_DUE = select(c.body).where(c.wake_at <= bindparam("now_")).order_by(c.wake_at).limit(bindparam("most_"))
_UPDATE = table.update().where(c.id == bindparam("id_"), c.version == bindparam("version_"))
_RUNS = select(schedule_runs).where(r.schedule == bindparam("schedule_")).order_by(r.id.desc())
_LATEST = _RUNS.where(r.conversation.is_not(None)).limit(1)
_REPORTED = _RUNS.where(r.outcome == Ending.ANSWERED, r.started_by != Trigger.TRIAL).limit(1)
_OF_CONVERSATION = _RUNS.where(r.conversation == bindparam("conversation_"))
_BEYOND_KEPT = _RUNS.with_only_columns(r.id).offset(KEPT_RUNS)
_ADD_RUN = schedule_runs.insert()
_END_RUN = schedule_runs.update().where(r.id == bindparam("id_"))


def _where(conn: Connection, *conditions: ColumnElement[bool]) -> list[Schedule]:
    return [_SCHEDULE.load(body) for body in conn.scalars(select(c.body).where(*conditions).order_by(c.id))]


def get(conn: Connection, id: str) -> Schedule | None:
    body = conn.scalar(_BY_ID, {"id_": id})
    return _SCHEDULE.load(body) if body else None


def every(conn: Connection, person: str | None = None) -> list[Schedule]:
    return _where(conn, *([c.person == person] if person else []))


def configured(conn: Connection) -> list[Schedule]:
    return [found for found in _where(conn, c.body.contains('"configured":true')) if found.configured]


def spent(conn: Connection, before: float) -> list[str]:
    """Those made in chat for one time, which was before then."""
    return list(conn.scalars(select(c.id).where(c.spent_at < before)))


def next_wake(conn: Connection) -> float | None:
    return cast(float | None, conn.scalar(_NEXT))


def due(conn: Connection, now: float, most: int) -> list[Schedule]:
    return [_SCHEDULE.load(body) for body in conn.scalars(_DUE, {"now_": now, "most_": most})]


def _row(schedule: Schedule) -> dict[str, Any]:
    over = schedule.next_due is None and not schedule.configured
    return {
        "person": schedule.plan.person,
        "wake_at": schedule.wake_at,
        "spent_at": schedule.plan.timing.at if over else None,
        "version": schedule.version,
        "body": _SCHEDULE.dump(schedule),
    }


def add(conn: Connection, schedule: Schedule) -> None:
    conn.execute(table.insert(), {"id": schedule.id, **_row(schedule)})
    emit(conn, CHANGED)


def update(conn: Connection, schedule: Schedule, **changes: Any) -> Schedule | None:
    """None if it has changed since it was read. This is what claims a due time, once."""
    changed = replace(schedule, version=schedule.version + 1, **changes)
    expected = {"id_": schedule.id, "version_": schedule.version}
    return changed if conn.execute(_UPDATE, expected | _row(changed)).rowcount else None


def remove(conn: Connection, id: str) -> None:
    conn.execute(schedule_runs.delete().where(r.schedule == id))
    conn.execute(table.delete().where(c.id == id))


def _run(row: Row[Any]) -> Run:
    outcome = _OUTCOMES.get(row.outcome)
    return Run(
        row.id, row.schedule, row.edits, Trigger(row.started_by), row.at, row.conversation, outcome, row.turn
    )


def runs(conn: Connection, schedule: str) -> list[Run]:
    """The newest first."""
    return list(map(_run, conn.execute(_RUNS, {"schedule_": schedule})))


def _one(conn: Connection, query: Any, **values: object) -> Run | None:
    row = conn.execute(query, values).first()
    return _run(row) if row else None


def latest_started(conn: Connection, schedule: str) -> Run | None:
    return _one(conn, _LATEST, schedule_=schedule)


def latest_reported(conn: Connection, schedule: str) -> Run | None:
    return _one(conn, _REPORTED, schedule_=schedule)


def run_in(conn: Connection, schedule: str, conversation: int) -> Run | None:
    return _one(conn, _OF_CONVERSATION, schedule_=schedule, conversation_=conversation)


def run_of(conn: Connection, conversation: int) -> Run | None:
    """Slower than `run_in`, as it has no index."""
    return _one(
        conn, select(schedule_runs).where(r.conversation == conversation).order_by(r.id.desc()).limit(1)
    )


def add_run(conn: Connection, schedule: Schedule, trigger: Trigger, at: float, what: int | Skip) -> None:
    """`what` is its conversation, or why it has none."""
    values = {"schedule": schedule.id, "edits": schedule.edits, "started_by": trigger, "at": at}
    conn.execute(_ADD_RUN, values | {"outcome" if isinstance(what, Skip) else "conversation": what})
    if old := set(conn.scalars(_BEYOND_KEPT, {"schedule_": schedule.id})):
        needed = (latest_started(conn, schedule.id), latest_reported(conn, schedule.id))
        conn.execute(schedule_runs.delete().where(r.id.in_(old - {run.id for run in needed if run})))


def end_run(conn: Connection, run: Run, outcome: Ending, turn: int | None = None) -> None:
    conn.execute(_END_RUN, {"id_": run.id, "outcome": outcome, "turn": turn})


def zone_of(conn: Connection, person: str) -> str | None:
    return cast(str | None, conn.scalar(select(time_zones.c.zone).where(time_zones.c.person == person)))


def keep_zone(conn: Connection, person: str, zone: str) -> None:
    conn.execute(time_zones.delete().where(time_zones.c.person == person))
    conn.execute(time_zones.insert(), {"person": person, "zone": zone})


def knows(conn: Connection, person: str) -> bool:
    return bool(zone_of(conn, person) or _naming(conn, person))


def erase_person(conn: Connection, person: str) -> list[str]:
    """Their time zone, the grants that they gave, and the schedules that they made, which it returns."""
    conn.execute(time_zones.delete().where(time_zones.c.person == person))
    removed = []
    for schedule in _naming(conn, person):
        if schedule.plan.person == person and not schedule.configured:
            remove(conn, schedule.id)
            removed.append(schedule.id)
        else:
            update(conn, schedule, grants=tuple(g for g in schedule.grants if g.by.person != person))
    return removed


def _naming(conn: Connection, person: str) -> list[Schedule]:
    return _where(conn, c.body.contains(f'"{person}"', autoescape=True))
