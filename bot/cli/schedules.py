"""`threadhand schedules`. It writes rows, and a running bot acts on them within seconds."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection

from bot.config.load import load
from bot.config.settings import Settings
from bot.config.values import PERSON, PLACE
from bot.domain import voice
from bot.domain.errors import SetupError
from bot.domain.people import Thread, Tier, platform_of
from bot.domain.schedules import Plan, Schedule, Timing
from bot.domain.text import storable
from bot.domain.voice import schedules as words
from bot.schedules import changes, timing
from bot.store import audit, schedules
from bot.store.database import Session, database_of


@contextmanager
def _store(settings: Settings) -> Iterator[Session]:
    with database_of(settings) as session:
        try:
            yield session
        except changes.Unchanged as why:
            raise SetupError(_unmarked(str(why))) from None


def _unmarked(markdown: str) -> str:
    return re.sub(r"\\(.)|`", lambda found: found[1] or "", markdown)


def _print(lines: Iterable[str]) -> None:
    print(_unmarked("\n".join(lines)))


def _get(conn: Connection, id: str) -> Schedule:
    if not (schedule := schedules.get(conn, storable(id))):
        raise SetupError(f"There is no schedule {id!r}. `threadhand schedules list` shows their ids.")
    return schedule


def listing(config: Path) -> None:
    with _store(load(config)) as session, session.snapshot() as conn:
        found = schedules.every(conn)
    lines = [f"{words.line(schedule)}. Runs as {schedule.plan.person}" for schedule in found]
    _print(lines or ["There are no schedules. Those in the config show once Threadhand has started."])


def show(config: Path, id: str) -> None:
    with _store(load(config)) as session, session.snapshot() as conn:
        schedule = _get(conn, id)
    _print(words.details(schedule, len(words.task(schedule.plan))))


def history(config: Path, id: str) -> None:
    with _store(load(config)) as session, session.snapshot() as conn:
        _print(words.history(_get(conn, id), schedules.runs(conn, id)))


def change(config: Path, id: str, what: str) -> None:
    with _store(load(config)) as session:
        session.run(_get, id)
        _print([session.run(changes.apply, id, changes.Change(what), "", time.time())])


def edit(
    config: Path,
    id: str,
    person: str,
    when: str | None,
    timezone: str | None,
    prompt: str | None,
    post_to: str | None,
    tools: list[str] | None,
    dry_run: bool | None,
) -> None:
    settings, now = load(config), time.time()

    def save(conn: Connection) -> Schedule:
        if (old := _get(conn, id)).configured:
            raise changes.Unchanged(words.in_the_config(old))
        plan = replace(
            _with_prompt(_moved(old.plan, post_to), prompt),
            timing=_timing(old.plan.timing, when, timezone, settings, now),
            person=person,
            tier=settings.people.tiers().get(person, Tier.MEMBER),
            tools=old.plan.tools if tools is None else tuple(map(storable, tools)),
            dry_run=old.plan.dry_run if dry_run is None else dry_run,
        )
        if not PERSON.fullmatch(person) or platform_of(person) != plan.to.platform:
            raise SetupError(f"--as must be a person on {plan.to.platform}. `!whoami` shows a person's id.")
        changes.record(conn, audit.Kind.DONE, id, "edit", person, now)
        return changes.save(conn, id, plan, now)

    with _store(settings) as session:
        _print(words.details(session.run(save)))


def _moved(plan: Plan, place: str | None) -> Plan:
    if place is not None and not PLACE.fullmatch(place):
        raise SetupError("--post-to must be a platform and a channel id, such as slack:C012AB3CD.")
    return replace(plan, to=Thread(place), label=voice.code(place)) if place else plan


def _with_prompt(plan: Plan, prompt: str | None) -> Plan:
    if prompt is None:
        return plan
    if not (text := storable(prompt).strip()):
        raise SetupError("--prompt must not be empty.")
    return replace(plan, title=words.title(text), prompt=text, tool=None, arguments={})


def _timing(old: Timing, when: str | None, zone: str | None, settings: Settings, now: float) -> Timing:
    if when is None and zone is None:
        return old
    try:
        new = timing.parse(timing.written(old) if when is None else when, zone or old.zone, now)
        timing.check_gap(new, settings.scheduling.least_interval, now)
    except ValueError as mistake:
        raise SetupError(str(mistake)) from None
    if new.at and new.at <= now:
        raise SetupError(words.in_the_past(now, new.zone))
    return new
