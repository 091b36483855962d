"""Starts scheduled runs. APScheduler only keeps time: the store decides that each due time runs once."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from datetime import UTC, datetime

from apscheduler.schedulers.asyncio import AsyncIOScheduler
from sqlalchemy import Connection

from bot.config.schedules import ScheduleSettings
from bot.domain.bounds import Bounds
from bot.schedules.timing import Trigger, trigger_for
from bot.store import conversations, inbox, schedules, switches
from bot.store.database import Database

log = logging.getLogger(__name__)

LATE_SECONDS = 24 * 3600
"""Of the runs missed in downtime, the last is made up, unless it is later than this."""


async def keep_time(
    db: Database, configured: Mapping[str, ScheduleSettings], now: Callable[[], float]
) -> None:
    """Runs until cancelled."""

    async def fire(name: str, trigger: Trigger, after: float) -> None:
        if due := _last_due(trigger, max(after, now() - LATE_SECONDS), now()):
            await db.run(_start, name, configured[name], due, now())

    timings = {name: f"{s.cron} {s.every} {s.at} {s.timezone}" for name, s in configured.items()}
    timer = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None, "coalesce": True})
    for name, standing in (await db.run(schedules.sync, timings, now())).items():
        schedule = configured[name]
        trigger = trigger_for(schedule, datetime.fromtimestamp(standing.since, UTC))
        after = standing.last_due or (0 if schedule.at else standing.since)
        if trigger.get_next_fire_time(None, datetime.fromtimestamp(now(), UTC)):
            timer.add_job(fire, trigger, (name, trigger, after), name=name)
        elif schedule.at and not standing.last_due and schedule.at.timestamp() < now() - LATE_SECONDS:
            log.warning("Schedule %s will not run: its time is more than a day past.", name)
        await fire(name, trigger, after)
    timer.start()
    try:
        await asyncio.Event().wait()
    finally:
        timer.shutdown(wait=False)


def _last_due(trigger: Trigger, after: float, now: float) -> float | None:
    last, moment = None, datetime.fromtimestamp(after, UTC)
    while (following := trigger.get_next_fire_time(moment, moment)) and following.timestamp() <= now:
        last, moment = following.timestamp(), following
    return last


def _start(conn: Connection, name: str, schedule: ScheduleSettings, due: float, now: float) -> None:
    if schedules.claim(conn, name, due) and not switches.read(conn).get(switches.PAUSED):
        key = f"schedule:{name}:{due}:{now}"
        run = conversations.create_unopened(conn, key, schedule.post_to, name, schedule.run_as, now)
        inbox.add(
            conn,
            key,
            run.id,
            inbox.Kind.TASK,
            inbox.State.WAITING,
            schedule.run_as,
            schedule.prompt,
            now,
            bounds=Bounds(schedule=name),
        )
