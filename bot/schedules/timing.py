"""When a schedule falls due. In seconds since the epoch, as Python compares local times by the wall clock."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, time, timedelta
from itertools import count, islice, pairwise, takewhile
from typing import Any
from zoneinfo import ZoneInfo

from cronsim import CronSim
from pydantic import TypeAdapter, ValidationError

from bot.config.times import Cron, Duration, Zone
from bot.domain.schedules import Timing
from bot.domain.voice import schedules as words

FORMS = '"0 9 * * 1-5" (cron), "every 2h", "in 1h30m", "tomorrow 09:00" or "2030-01-31T09:00"'
_YEAR = 366 * 86_400
_SAMPLE = 1500
"""More times than a day has minutes, so the closest two are among them."""


def times_after(timing: Timing, since: float, moment: float) -> Iterator[float]:
    """`every` counts from `since`, and is first due one interval after it."""
    if timing.cron:
        local = CronSim(timing.cron, datetime.fromtimestamp(moment, ZoneInfo(timing.zone)))
        times: Iterator[float] = (due.timestamp() for due in local)
    elif every := timing.every:
        times = (since + every * n for n in count(max(1, int((moment - since) // every))))
    else:
        times = iter([timing.at or 0])
    # Asked during the second pass of a repeated hour, cronsim offers times from the first.
    return (due for due in times if due > moment)


def first_after(timing: Timing, since: float, moment: float) -> float | None:
    return next(times_after(timing, since, moment), None)


def check_gap(timing: Timing, least: timedelta, now: float) -> None:
    """Raises `ValueError` if two runs would be closer, leaving changes of the clocks aside."""
    times = takewhile(lambda due: due < now + _YEAR, times_after(replace(timing, zone="UTC"), now, now))
    gaps = [timing.every] if timing.every else (b - a for a, b in pairwise(islice(times, _SAMPLE)))
    if any(gap < least.total_seconds() for gap in gaps):
        raise ValueError(words.too_often(least.total_seconds()))


class NeedsZone(ValueError):
    """It is a time on the wall clock, and nobody has said whose."""


def zone_named(name: str) -> str:
    return str(_checked(Zone, name.strip(), "The time zone"))


def parse(written: str, zone: str | None, now: float) -> Timing:
    """One of `FORMS`. Raises `ValueError`, with the fix."""
    text, known = written.strip(), Timing(zone_named(zone) if zone else "UTC")
    word, _, rest = text.lower().partition(" ")
    if word in ("every", "in"):
        span = _checked(Duration, rest, f'What follows "{word}"')
        assert isinstance(span, timedelta)
        seconds = span.total_seconds()
        return replace(known, every=seconds) if word == "every" else replace(known, at=round(now + seconds))
    if word in ("today", "tomorrow") or re.match(r"\d{4}-", text):
        local = ZoneInfo(known.zone)
        moment = _moment(text, datetime.fromtimestamp(now, local))
        timing = replace(known, at=round(moment.replace(tzinfo=moment.tzinfo or local).timestamp()))
        if moment.tzinfo:
            return timing
    elif text.startswith("@") or len(text.split()) >= 5:
        timing = replace(known, cron=str(_checked(Cron, text, "The cron expression")))
    else:
        raise ValueError(f"Write the time like {FORMS}.")
    if not zone:
        raise NeedsZone("That time needs a time zone.")
    return timing


def written(timing: Timing) -> str:
    """What `parse` reads as the same timing, at any time."""
    if timing.every:
        return f"every {timing.every:.15g}s"
    return timing.cron or datetime.fromtimestamp(timing.at or 0, ZoneInfo(timing.zone)).isoformat()


def _moment(text: str, local: datetime) -> datetime:
    try:
        if day := re.fullmatch(r"(today|tomorrow) +(?:at +)?(\d\d?):(\d\d)", text.lower()):
            date = local.date() + timedelta(days=day[1] == "tomorrow")
            return datetime.combine(date, time(int(day[2]), int(day[3])))
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"That is no valid date and time. Write it like {FORMS}.") from None
    if abs(moment.year - local.year) > 10:
        raise ValueError("The time must be within ten years.")
    return moment


def _checked(kind: Any, value: str, what: str) -> object:
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        raise ValueError(f"{what} {error.errors()[0]['ctx']['error']}.") from None
