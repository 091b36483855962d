"""Schedules, their latest runs, and the time zones that people have given."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from bot.domain.events import Ending
from bot.domain.schedules import Run, Schedule, Skip, Trigger
from bot.store.codec import Json
from bot.store.prepared import Prepared
from bot.store.signals import Notice, emit
from bot.store.tables import schedule_runs, time_zones
from bot.store.tables import schedules as table

CHANGED = Notice("schedules")
KEPT_RUNS = 50

c, r = table.c, schedule_runs.c
_SCHEDULE = Json[Schedule](Schedule)
_OUTCOMES: dict[str, Ending | Skip] = {outcome: outcome for kind in (Ending, Skip) for outcome in kind}
_BY_ID = Prepared(select(c.body).where(c.id == bindparam("id_")))
_NEXT = Prepared(select(func.min(c.wake_at)))
_DUE = Prepared(
    select(c.body).where(c.wake_at <= bindparam("now_")).order_by(c.wake_at).limit(bindparam("most_"))
)
_UPDATE = Prepared(table.update().where(c.id == bindparam("id_"), c.version == bindparam("version_")))
_NEWEST_FIRST = select(
    r.id, r.schedule, r.edits, r.started_by, r.at, r.conversation, r.outcome, r.turn
).order_by(r.id.desc())
_OF_SCHEDULE = _NEWEST_FIRST.where(r.schedule == bindparam("schedule_"))
_IN_CONVERSATION = r.conversation == bindparam("conversation_")
_RUNS = Prepared(_OF_SCHEDULE)
_LATEST = Prepared(_OF_SCHEDULE.where(r.conversation.is_not(None)).limit(1))
_REPORTED = Prepared(_OF_SCHEDULE.where(r.outcome == Ending.ANSWERED, r.started_by != Trigger.TRIAL).limit(1))
_RUN_IN = Prepared(_OF_SCHEDULE.where(_IN_CONVERSATION))
_RUN_OF = Prepared(_NEWEST_FIRST.where(_IN_CONVERSATION).limit(1))
_BEYOND_KEPT = Prepared(_OF_SCHEDULE.with_only_columns(r.id).offset(KEPT_RUNS))
_ADD_RUN = Prepared(schedule_runs.insert())
_END_RUN = Prepared(schedule_runs.update().where(r.id == bindparam("id_")))


def _where(conn: Connection, *conditions: ColumnElement[bool]) -> list[Schedule]:
    return [_SCHEDULE.load(body) for body in conn.scalars(select(c.body).where(*conditions).order_by(c.id))]


def get(conn: Connection, id: str) -> Schedule | None:
    return next((_SCHEDULE.load(body) for (body,) in _BY_ID.rows(conn, {"id_": id})), None)


def every(conn: Connection, person: str | None = None) -> list[Schedule]:
    return _where(conn, *([c.person == person] if person else []))


def configured(conn: Connection) -> list[Schedule]:
    return [found for found in _where(conn, c.body.contains('"configured":true')) if found.configured]


def spent(conn: Connection, before: float) -> list[str]:
    """Those made in chat for one time, which was before then."""
    return list(conn.scalars(select(c.id).where(c.spent_at < before)))


def next_wake(conn: Connection) -> float | None:
    return cast(float | None, _NEXT.rows(conn, {})[0][0])


def due(conn: Connection, now: float, most: int) -> list[Schedule]:
    return [_SCHEDULE.load(body) for (body,) in _DUE.rows(conn, {"now_": now, "most_": most})]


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
    return changed if _UPDATE.run(conn, expected | _row(changed)) else None


def remove(conn: Connection, id: str) -> None:
    conn.execute(schedule_runs.delete().where(r.schedule == id))
    conn.execute(table.delete().where(c.id == id))


def _run(row: Sequence[Any]) -> Run:
    id, schedule, edits, started_by, at, conversation, outcome, turn = row
    return Run(id, schedule, edits, Trigger(started_by), at, conversation, _OUTCOMES.get(outcome), turn)


def runs(conn: Connection, schedule: str) -> list[Run]:
    """The newest first."""
    return list(map(_run, _RUNS.rows(conn, {"schedule_": schedule})))


def _one(conn: Connection, query: Prepared, **values: object) -> Run | None:
    return next(map(_run, query.rows(conn, values)), None)


def latest_started(conn: Connection, schedule: str) -> Run | None:
    return _one(conn, _LATEST, schedule_=schedule)


def latest_reported(conn: Connection, schedule: str) -> Run | None:
    return _one(conn, _REPORTED, schedule_=schedule)


def run_in(conn: Connection, schedule: str, conversation: int) -> Run | None:
    return _one(conn, _RUN_IN, schedule_=schedule, conversation_=conversation)


def run_of(conn: Connection, conversation: int) -> Run | None:
    """Slower than `run_in`, as it has no index."""
    return _one(conn, _RUN_OF, conversation_=conversation)


def add_run(conn: Connection, schedule: Schedule, trigger: Trigger, at: float, what: int | Skip) -> None:
    """`what` is its conversation, or why it has none."""
    values = {"schedule": schedule.id, "edits": schedule.edits, "started_by": trigger, "at": at}
    _ADD_RUN.run(conn, values | {"outcome" if isinstance(what, Skip) else "conversation": what})
    if old := {id for (id,) in _BEYOND_KEPT.rows(conn, {"schedule_": schedule.id})}:
        needed = (latest_started(conn, schedule.id), latest_reported(conn, schedule.id))
        conn.execute(schedule_runs.delete().where(r.id.in_(old - {run.id for run in needed if run})))


def end_run(conn: Connection, run: Run, outcome: Ending, turn: int | None = None) -> None:
    _END_RUN.run(conn, {"id_": run.id, "outcome": outcome, "turn": turn})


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
