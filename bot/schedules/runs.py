"""The transactions that start a run. A run is a task in the inbox, in a conversation of its own."""

import json
from dataclasses import replace
from secrets import token_hex

from sqlalchemy import Connection

from bot.domain.bounds import Bounds
from bot.domain.events import Ending
from bot.domain.messages import ToolCall
from bot.domain.people import Trust
from bot.domain.schedules import Pause, Plan, Run, Schedule, Skip, Trigger
from bot.domain.voice import schedules as words
from bot.schedules.timing import first_after
from bot.store import conversations, inbox, notices, schedules, switches, turns

LATE_SECONDS = 24 * 3600
"""Of the runs missed in downtime one is made up, unless even the last is later than this."""


def claim(conn: Connection, schedule: Schedule, now: float, *, direct_with: str | None = None) -> None:
    """Start the run that is due, unless the schedule has changed since it was read, on any replica."""
    timing, by_clock = schedule.plan.timing, _is_due(schedule, now)
    trigger = Trigger.CLOCK if by_clock else schedule.wanted
    following = first_after(timing, schedule.since, now) if by_clock else schedule.next_due
    wanted = schedule.wanted if by_clock and schedule.wanted is Trigger.TRIAL else None
    if not trigger or not schedules.update(conn, schedule, next_due=following, wanted=wanted):
        return
    if skip := _reason_to_skip(conn, schedule, trigger, now):
        schedules.add_run(conn, schedule, trigger, now, skip)
        return
    plan = replace(schedule.plan, dry_run=True) if trigger is Trigger.TRIAL else schedule.plan
    thread = plan.to.id if plan.to.id or direct_with else None
    conversation = start(
        conn, plan, plan.to.place, thread, now, schedule=schedule.id, direct_with=direct_with
    )
    schedules.add_run(conn, schedule, trigger, now, conversation)


def _is_due(schedule: Schedule, now: float) -> bool:
    return not schedule.paused and schedule.next_due is not None and schedule.next_due <= now


def _reason_to_skip(conn: Connection, schedule: Schedule, trigger: Trigger, now: float) -> Skip | None:
    timing, by_clock = schedule.plan.timing, trigger is Trigger.CLOCK
    if by_clock and timing.at and not schedule.configured:  # A late reminder is better than none.
        return None
    if going_on(conn, schedule.id):
        return Skip.OVERLAP
    if by_clock and not timing.at and switches.read(conn).get(switches.PAUSED):
        return Skip.BOT_PAUSED
    recent = first_after(timing, schedule.since, now - LATE_SECONDS)
    return Skip.TOO_LATE if by_clock and (recent is None or recent > now) else None


def going_on(conn: Connection, schedule: str) -> Run | None:
    """The run that is queued, running or held. It asks the engine's tables, as some runs end with no turn."""
    run = schedules.latest_started(conn, schedule)
    if not run or not run.conversation:
        return None
    unfinished = turns.unfinished(conn, run.conversation)
    if any(turn.purpose is turns.Purpose.REPORT for turn in unfinished) or queued(conn, run.conversation):
        return run
    if run.outcome in (None, Ending.HELD):
        schedules.end_run(conn, run, Ending.DROPPED)
    return None


def queued(conn: Connection, conversation: int) -> list[inbox.Item]:
    return [item for item in inbox.queue(conn, conversation) if item.kind is inbox.Kind.TASK]


def start(
    conn: Connection,
    plan: Plan,
    place: str,
    thread: str | None,
    now: float,
    *,
    schedule: str | None = None,
    floor: Trust = Trust.OWNER,
    direct_with: str | None = None,
) -> int:
    """With no `thread` its first post opens one. With no `schedule` its person pays."""
    key = f"run:{token_hex(12)}"
    id = conversations.create_unopened(conn, key, place, plan.title, plan.person, now).id
    if thread is not None:
        conversations.update(conn, id, thread=thread, direct=bool(direct_with))
    call = ToolCall(token_hex(8), plan.tool, json.dumps(plan.arguments)) if plan.tool else None
    visiting = bool(direct_with) and direct_with != plan.person
    bounds = Bounds(
        plan.tier, floor, plan.tools, plan.dry_run, plan.persona, schedule, call, visiting=visiting
    )
    text = plan.prompt or plan.title
    inbox.add(conn, key, id, inbox.Kind.TASK, inbox.State.WAITING, plan.person, text, now, bounds=bounds)
    return id


def halt(conn: Connection, schedule: Schedule, why: Pause, now: float) -> None:
    """Pause it, and say why: to its person or, if they have left, where its reports went."""
    if not schedules.update(conn, schedule, paused=why, wanted=None):
        return
    if why is Pause.LEFT:
        notices.to_thread(conn, schedule.plan.to, words.halted_for_all(schedule), now)
    else:
        tell(conn, schedule, words.halted(schedule, why), now)


def tell(conn: Connection, schedule: Schedule, text: str, now: float) -> None:
    notices.to_people(conn, [schedule.plan.person], text, now)
