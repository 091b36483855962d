"""When a schedule fires. APScheduler's own cron trigger is not cron: it counts weekdays from Monday."""

from abc import abstractmethod
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from apscheduler.triggers.base import BaseTrigger
from cronsim import CronSim

from bot.config.schedules import ScheduleSettings


class Trigger(BaseTrigger):  # type: ignore[misc]  # APScheduler 3 has no types.
    """Works and answers in UTC, because Python compares and adds times of one zone by the wall clock."""

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime | None:
        """The first time strictly after `previous_fire_time` if given, or else at or after `now`."""
        if previous_fire_time is not None:
            return self._first_after(previous_fire_time.astimezone(UTC))
        return self._first_after(now.astimezone(UTC) - datetime.resolution)

    @abstractmethod
    def _first_after(self, moment: datetime) -> datetime | None: ...


@dataclass(frozen=True)
class _Cron(Trigger):
    expression: str
    zone: ZoneInfo

    def _first_after(self, moment: datetime) -> datetime | None:
        times = (time.astimezone(UTC) for time in CronSim(self.expression, moment.astimezone(self.zone)))
        # Asked during the second pass of a repeated hour, cronsim offers times from the first.
        return next((time for time in times if time > moment), None)


@dataclass(frozen=True)
class _Every(Trigger):
    interval: timedelta
    anchor: datetime

    def _first_after(self, moment: datetime) -> datetime:
        return self.anchor + self.interval * max(1, (moment - self.anchor) // self.interval + 1)


@dataclass(frozen=True)
class _Once(Trigger):
    at: datetime

    def _first_after(self, moment: datetime) -> datetime | None:
        return self.at if self.at > moment else None


def trigger_for(schedule: ScheduleSettings, anchor: datetime) -> Trigger:
    """`every` counts from `anchor`, and first fires one interval after it."""
    if schedule.cron:
        return _Cron(schedule.cron, ZoneInfo(schedule.timezone))
    if schedule.every:
        return _Every(schedule.every, anchor.astimezone(UTC))
    assert schedule.at, "a valid schedule has one of the three"
    return _Once(schedule.at.astimezone(UTC))
