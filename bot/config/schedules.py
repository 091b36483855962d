"""`[schedules.NAME]` and `[scheduling]`."""

from datetime import datetime
from typing import Self
from zoneinfo import ZoneInfo

from pydantic import ValidationInfo, field_validator, model_validator

from bot.config.section import Section
from bot.config.values import (
    Cron,
    Duration,
    Moment,
    PersonKey,
    PlaceKey,
    Text,
    Zone,
)


class ScheduleSettings(Section):
    timezone: Zone = "UTC"
    cron: Cron | None = None
    """Five fields: names such as `@daily` are expanded."""
    every: Duration | None = None
    at: Moment | None = None
    """Always has a zone."""
    prompt: Text
    post_to: PlaceKey
    run_as: PersonKey

    @field_validator("at")
    @classmethod
    def _in_timezone(cls, at: datetime | None, info: ValidationInfo) -> datetime | None:
        if at is None or at.tzinfo or "timezone" not in info.data:
            return at
        return at.replace(tzinfo=ZoneInfo(info.data["timezone"]))

    @model_validator(mode="after")
    def _has_one_timing(self) -> Self:
        if [self.cron, self.every, self.at].count(None) != 2:
            raise ValueError('needs exactly one of cron, every and at, such as cron = "0 9 * * 1-5"')
        return self


class SchedulingSettings(Section):
    pass
