"""Durations, moments, time zones and cron expressions, as people write them."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BeforeValidator

from bot.config.values import nearest

UNITS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
"""In seconds."""
_SPAN = re.compile(r" *([0-9]+(?:\.[0-9]+)?) *([wdhms]) *")
_CRON_NAMES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}


def duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
    elif isinstance(value, str) and not _SPAN.sub("", value):
        seconds = sum(float(count) * UNITS[unit] for count, unit in _SPAN.findall(value))
    else:
        raise ValueError('must be a duration such as "2h" or "1h30m", in the units w, d, h, m and s')
    if not 0.001 <= seconds <= 3_660 * UNITS["d"]:
        raise ValueError("must be longer than zero and at most ten years")
    return timedelta(seconds=seconds)


def _moment(value: object) -> datetime:
    if isinstance(value, datetime):
        return value
    raise ValueError("must be a date and time without quotes, such as 2030-01-31T09:00:00")


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        example = nearest(name, available_timezones()) or "Europe/Berlin"
        raise ValueError(f'must be an IANA time zone, such as "{example}"') from None
    return name


def _cron(value: str) -> str:
    fields = _CRON_NAMES.get(value.strip().lower(), value).split()
    shape = 'Write minute, hour, day of month, month and day of week, such as "0 9 * * 1-5", or "@daily"'
    if len(fields) != 5:
        raise ValueError(f"must have five fields. {shape}")
    expression = " ".join(fields)
    try:
        first = next(CronSim(expression, datetime.now(UTC)), None)
    except CronSimError as error:
        raise ValueError(f"has a {str(error).lower()}. {shape}") from None
    if first is None:
        raise ValueError("never fires. Choose a day that exists")
    return expression


Duration = Annotated[timedelta, BeforeValidator(duration)]
Moment = Annotated[datetime, BeforeValidator(_moment)]
Zone = Annotated[str, AfterValidator(_zone)]
Cron = Annotated[str, AfterValidator(_cron)]
