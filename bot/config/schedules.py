"""`[schedules.NAME]` and `[scheduling]`."""

from datetime import datetime, timedelta
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import Field, JsonValue, ValidationInfo, field_validator, model_validator

from bot.config.section import Section
from bot.config.times import Cron, Duration, Moment, Zone
from bot.config.values import Count, Flag, Name, PersonKey, PlaceKey, Text


class ScheduleSettings(Section):
    timezone: Zone = "UTC"
    cron: Cron | None = None
    """Five fields: names such as `@daily` are expanded."""
    every: Duration | None = None
    at: Moment | None = None
    """Always has a zone."""
    prompt: Text | None = None
    tool: Text | None = None
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    post_to: PlaceKey
    thread: Annotated[str, Field(pattern=r"^[0-9.]+$")] | None = None
    run_as: PersonKey
    tools: tuple[Text, ...] | None = None
    persona: Name | None = None
    dry_run: Flag = False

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
        if bool(self.prompt) == bool(self.tool) or (self.arguments and not self.tool):
            raise ValueError("needs either a prompt, or a tool with its arguments")
        return self


class SchedulingSettings(Section):
    """Those in the config are the operator's, so only `failures_to_pause` holds for them."""

    least_interval: Duration = timedelta(minutes=5)
    per_person: Count = 25
    failures_to_pause: Count = 3
