from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from bot.config.schedules import ScheduleSettings
from bot.schedules.timing import trigger_for

BERLIN = ZoneInfo("Europe/Berlin")


def berlin(time):
    return datetime.fromisoformat(time).astimezone(BERLIN)


def trigger(anchor, **timing):
    rest = {"prompt": "Report.", "post_to": "slack:C01", "run_as": "slack:U01", "timezone": "Europe/Berlin"}
    return trigger_for(ScheduleSettings(**timing, **rest), berlin(anchor))


def fires(trigger, now, count):
    times, previous = [], None
    while len(times) < count and (previous := trigger.get_next_fire_time(previous, berlin(now))):
        times.append(previous.astimezone(BERLIN).isoformat(" ", "minutes"))
    return times


CRON = {
    "weekdays are Monday to Friday": (
        "0 9 * * 1-5",
        "2030-01-04 08:00+01:00",
        ["2030-01-04 09:00+01:00", "2030-01-07 09:00+01:00", "2030-01-08 09:00+01:00"],
    ),
    "either day field may match": (
        "0 9 13 * FRI",
        "2030-01-10 00:00+01:00",
        ["2030-01-11 09:00+01:00", "2030-01-13 09:00+01:00", "2030-01-18 09:00+01:00"],
    ),
    "a week starts on Sunday": ("@weekly", "2030-01-01 00:00+01:00", ["2030-01-06 00:00+01:00"]),
    "leap days": (
        "0 0 29 2 *",
        "2030-01-01 00:00+01:00",
        ["2032-02-29 00:00+01:00", "2036-02-29 00:00+01:00"],
    ),
    "now counts": ("0 9 * * *", "2030-01-04 09:00+01:00", ["2030-01-04 09:00+01:00"]),
    "just past does not": ("0 9 * * *", "2030-01-04 09:00:00.000001+01:00", ["2030-01-05 09:00+01:00"]),
    "a skipped time fires when the clocks have jumped": (
        "30 2 * * *",
        "2030-03-30 12:00+01:00",
        ["2030-03-31 03:00+02:00", "2030-04-01 02:30+02:00"],
    ),
    "a repeated time fires once": (
        "30 2 * * *",
        "2030-10-26 12:00+02:00",
        ["2030-10-27 02:30+02:00", "2030-10-28 02:30+01:00"],
    ),
    "also after a restart in the repeated hour": (
        "30 2 * * *",
        "2030-10-27 02:10+01:00",
        ["2030-10-28 02:30+01:00"],
    ),
    "hourly is every real hour": (
        "@hourly",
        "2030-10-27 01:30+02:00",
        ["2030-10-27 02:00+02:00", "2030-10-27 02:00+01:00", "2030-10-27 03:00+01:00"],
    ),
}


@pytest.mark.parametrize(("cron", "now", "expected"), CRON.values(), ids=CRON)
def test_cron_means_what_it_means_in_a_crontab(cron, now, expected):
    assert fires(trigger(now, cron=cron), now, len(expected)) == expected


def test_every_counts_real_time_from_its_anchor():
    every = trigger("2030-10-27 01:00+02:00", every="1h30m")
    expected = ["2030-10-27 02:30+02:00", "2030-10-27 03:00+01:00", "2030-10-27 04:30+01:00"]
    assert fires(every, "2030-10-27 01:00+02:00", 3) == expected
    assert fires(every, "2030-10-20 01:00+02:00", 3) == expected


def test_every_keeps_its_rhythm_after_downtime():
    every = trigger("2030-01-01 00:15+01:00", every="2h")
    assert fires(every, "2030-01-09 09:00+01:00", 1) == ["2030-01-09 10:15+01:00"]
    assert fires(every, "2030-01-09 10:15+01:00", 1) == ["2030-01-09 10:15+01:00"]
    late = berlin("2030-01-09 10:16+01:00")
    assert every.get_next_fire_time(late, late) == berlin("2030-01-09 12:15+01:00")


def test_at_fires_once_and_never_in_the_past():
    at = trigger("2030-01-01 00:00+01:00", at=datetime(2030, 1, 31, 9, tzinfo=UTC))
    assert fires(at, "2030-01-01 00:00+01:00", 5) == ["2030-01-31 10:00+01:00"]
    assert fires(at, "2030-01-31 10:00+01:00", 5) == ["2030-01-31 10:00+01:00"]
    assert fires(at, "2030-01-31 10:01+01:00", 5) == []


@pytest.mark.parametrize(
    "timing", [{"cron": "@daily"}, {"every": "1d"}, {"at": berlin("2030-01-02 00:00+01:00")}]
)
def test_a_run_missed_since_the_previous_one_is_still_given(timing):
    previous, now = berlin("2030-01-01 00:00+01:00"), berlin("2030-06-01 00:00+02:00")
    missed = trigger("2030-01-01 00:00+01:00", **timing).get_next_fire_time(previous, now)
    assert missed == berlin("2030-01-02 00:00+01:00")
