"""When schedules fall due, and that the store starts each due time once."""

from datetime import UTC, date, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from bot.config.schedules import ScheduleSettings
from bot.domain.schedules import Skip
from bot.schedules import changes, runs, timing
from bot.store import inbox, schedules
from bot.store.database import open_database

BERLIN = "Europe/Berlin"
HOUR, DAY = 3600, 86_400


def at(time):
    return datetime.fromisoformat(time).timestamp()


def fires(when, now, count, since=None):
    times = timing.times_after(timing.parse(when, BERLIN, at(now)), at(since or now), at(now))
    return [
        datetime.fromtimestamp(t, ZoneInfo(BERLIN)).isoformat(" ", "minutes") for t in islice(times, count)
    ]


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
    "now is past": ("0 9 * * *", "2030-01-04 09:00+01:00", ["2030-01-05 09:00+01:00"]),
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
    assert fires(cron, now, len(expected)) == expected


def test_every_counts_real_time_and_keeps_its_rhythm():
    expected = ["2030-10-27 02:30+02:00", "2030-10-27 03:00+01:00", "2030-10-27 04:30+01:00"]
    assert fires("every 1h30m", "2030-10-27 01:00+02:00", 3) == expected
    assert fires("every 2h", "2030-01-09 09:00+01:00", 1, "2030-01-01 00:15+01:00") == [
        "2030-01-09 10:15+01:00"
    ]


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("in 2h", "2030-01-01 02:30+01:00"),
        ("Tomorrow 9:00", "2030-01-02 09:00+01:00"),
        ("2030-07-01T09:00", "2030-07-01 09:00+02:00"),
        ("2030-07-01 09:00Z", "2030-07-01 11:00+02:00"),
        ("2030-10-27T02:30", "2030-10-27 02:30+02:00"),
        ("2030-03-31T02:30", "2030-03-31 03:30+02:00"),
    ],
)
def test_a_single_time_is_due_once(when, expected):
    assert fires(when, "2030-01-01 00:30+01:00", 5) == [expected]


@pytest.mark.parametrize(
    ("when", "zone", "fix"),
    [
        ("soon", BERLIN, "Write the time like"),
        ("every so often", BERLIN, "must be a duration"),
        ("0 25 * * *", BERLIN, "bad hour"),
        ("2030-02-30T09:00", BERLIN, "no valid date"),
        ("9999-12-31T23:59", BERLIN, "within ten years"),
        ("0 9 * * *", "Europe/Berln", "Europe/Berlin"),
        ("0 9 * * *", None, "needs a time zone"),
        ("every 1m", None, "5 minutes apart"),
        ("0,58 0,23 * * *", BERLIN, "5 minutes apart"),
    ],
)
def test_a_bad_time_is_told_its_fix(when, zone, fix):
    now = at("2030-01-01 12:00Z")
    with pytest.raises(ValueError, match=fix):
        timing.check_gap(timing.parse(when, zone, now), timedelta(minutes=5), now)


def configured(**timings):
    rest = {"prompt": "Report.", "post_to": "slack:C01", "run_as": "slack:U01"}
    return {name: ScheduleSettings(**when, **rest) for name, when in timings.items()}


def start_due(conn, now, finish=True):
    """As two replicas that both read what is due. Returns the schedules whose runs began."""
    due = schedules.due(conn, now, 100)
    for schedule in 2 * due:
        runs.claim(conn, schedule, now)
    latest = [schedules.latest_started(conn, schedule.id) for schedule in due]
    tasks = [item for run in latest if run and run.at == now for item in runs.queued(conn, run.conversation)]
    inbox.finish(conn, tasks if finish else [])
    return [task.bounds.schedule for task in tasks]


# The clocks change on Sundays. Each row is a first day, a last day and the time on them, all in UTC, for
# every seventh day between. Each zone has a time that is skipped, and one that is repeated.
YEAR = {
    ("America/New_York", "30 2 * * 0"): [
        "01-06 03-03 07:30", "03-10 03-10 07:00", "03-17 10-27 06:30", "11-03 12-29 07:30",
    ],
    ("America/New_York", "30 1 * * 0"): ["01-06 03-10 06:30", "03-17 11-03 05:30", "11-10 12-29 06:30"],
    ("Europe/Berlin", "30 2 * * 0"): [
        "01-06 03-24 01:30", "03-31 03-31 01:00", "04-07 10-27 00:30", "11-03 12-29 01:30",
    ],
    ("Pacific/Auckland", "30 2 * * 0"): [
        "01-05 04-06 13:30", "04-13 09-21 14:30", "09-28 09-28 14:00", "10-05 12-28 13:30",
    ],
    ("Pacific/Auckland", "0 13 * * 1"): ["01-07 04-01 00:00", "04-08 09-23 01:00", "09-30 12-30 00:00"],
    ("Australia/Lord_Howe", "15 2 * * 0"): [
        "01-05 03-30 15:15", "04-06 09-28 15:45", "10-05 10-05 15:30", "10-12 12-28 15:15",
    ],
    ("Australia/Lord_Howe", "45 1 * * 0"): ["01-05 04-06 14:45", "04-13 10-05 15:15", "10-12 12-28 14:45"],
}  # fmt: skip


def weekly(rows):
    for row in rows:
        first, last, time = row.split()
        day = date.fromisoformat(f"2030-{first}")
        while day <= date.fromisoformat(f"2030-{last}"):
            yield f"{day} {time}"
            day += timedelta(days=7)


async def test_a_year_in_four_zones_with_restarts(tmp_path, database_url):
    config = configured(**{f"{zone} {cron}": {"timezone": zone, "cron": cron} for zone, cron in YEAR})
    fired = {name: [] for name in config}
    # Inside each repeated hour, right after each jump, and every few weeks.
    restarts = ["11-03 06:10", "10-27 01:10", "04-06 14:10", "04-06 15:05", "03-10 07:01", "03-31 01:01"]
    restarts += [
        "09-28 14:01",
        "10-05 15:31",
        *(f"{month:02}-15 12:00" for month in range(1, 13)),
        "12-31 23:59",
    ]
    now = at("2030-01-01 00:00Z")
    for stop in sorted(at(f"2030-{time}Z") for time in restarts):
        async with open_database(tmp_path, database_url) as db:
            await db.run(changes.sync, config, now)
            while (now := await db.run(schedules.next_wake)) <= stop:
                for name in await db.run(start_due, now):
                    fired[name].append(f"{datetime.fromtimestamp(now, UTC):%Y-%m-%d %H:%M}")
            now = stop
    assert fired == {f"{zone} {cron}": list(weekly(rows)) for (zone, cron), rows in YEAR.items()}


@pytest.fixture
async def db(tmp_path, database_url):
    async with open_database(tmp_path, database_url) as db:
        yield db


async def outcomes(db, name):
    return [run.outcome for run in reversed(await db.run(schedules.runs, name))]


async def test_downtime_is_followed_by_one_run_at_most(db):
    monday = at("2030-01-07 00:30Z")
    await db.run(changes.sync, configured(hourly={"cron": "@hourly"}, weekly={"cron": "0 9 * * 1"}), monday)
    assert await db.run(start_due, monday + 3 * DAY) == ["hourly"]
    assert await db.run(start_due, monday + 3 * DAY + 60) == []
    assert await outcomes(db, "weekly") == [Skip.TOO_LATE]
    assert await db.run(schedules.next_wake) == at("2030-01-10 01:00Z")


async def test_runs_do_not_overlap_or_pile_up_in_a_pause(db):
    await db.run(changes.sync, configured(slow={"every": "1h"}), 0)
    assert await db.run(start_due, HOUR, finish=False) == ["slow"]
    for hour in range(2, 60):
        assert await db.run(start_due, hour * HOUR) == []
    assert await outcomes(db, "slow") == [None, *[Skip.OVERLAP] * schedules.KEPT_RUNS]

    await db.run(changes.apply, "slow", changes.Change.PAUSE, "", 60 * HOUR)
    assert await db.run(schedules.next_wake) is None
    await db.run(changes.apply, "slow", changes.Change.RESUME, "", 70.5 * HOUR)
    assert await db.run(schedules.next_wake) == 71 * HOUR
    assert await db.run(start_due, 71 * HOUR) == ["slow"]


async def test_the_rows_follow_the_config(db):
    await db.run(changes.sync, configured(a={"every": "1h"}, b={"every": "1h"}, c={"every": "1h"}), 0)
    await db.run(changes.sync, configured(a={"every": "1h"}, b={"every": "2h"}), 600)
    assert {s.id: s.next_due for s in await db.run(schedules.every)} == {"a": HOUR, "b": 2 * HOUR + 600}
