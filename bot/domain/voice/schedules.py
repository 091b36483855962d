"""Schedules."""

import json
from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim

from bot.domain.events import Ending
from bot.domain.people import Tier
from bot.domain.schedules import Pause, Plan, Run, Schedule, Skip, Standing, Timing, Trigger
from bot.domain.text import utf16_units
from bot.domain.voice.words import code, count, plain, shorten, some

_POST_LENGTH = 1700
_PAUSES = {
    Pause.BY_HAND: "someone paused it",
    Pause.FAILING: "several runs in a row failed",
    Pause.LEFT: "the person it runs as is blocked or has left",
    Pause.SHUT_OUT: "its person or I can no longer post in its destination",
    Pause.EXPOSED: "its destination is now open to people who may not see what it was made from",
    Pause.NO_PERSONA: "its persona is gone, or its person cannot choose that in its destination",
}
_OUTCOMES: dict[Ending | Skip | None, str] = {
    None: "in progress",
    Ending.ANSWERED: "reported",
    Ending.QUIET: "nothing to report",
    Ending.HELD: "waits on a card",
    Ending.DROPPED: "dropped",
    Ending.STOPPED: "stopped",
    Ending.LIMITED: "ended at a limit",
    Ending.FAILED: "failed",
    Skip.OVERLAP: "skipped, as the run before it had not ended",
    Skip.TOO_LATE: "skipped, as it was over a day late",
    Skip.BOT_PAUSED: "skipped, as all work was paused",
}
_TRIGGERS = {Trigger.CLOCK: "", Trigger.HAND: " (started by hand)", Trigger.TRIAL: " (trial)"}

USAGE = (
    "`!schedules` lists them. After it, write `show`, `history`, `pause`, `resume`, `run`, `trial`, `revoke` "
    "or `delete` and an id, or `timezone` and yours. To make or change one, ask me in your own words."
)
NONE_HERE = "I have no schedule to show here. To make one, ask me: “every weekday at 9, post open incidents”."
CHANGED_MEANWHILE = "That schedule has just been changed or deleted. Look at it again."
WHY_CONFIRM = "A schedule acts in your name while you are away."
WHY_DELETE = "Deleting a schedule also deletes its history and its memories."
WHY_UNTRUSTED = "This conversation holds text that is not yours, which may have asked for it."
TRIAL = "Trial run"
TRIAL_STARTED = "The trial has started. It only reads, and its report appears here."
TRIAL_SILENT = "The dry run found nothing to report, so a real run would have posted nothing."
REMINDER = "This is what you asked me to post at this time."
ALWAYS_ALLOW = "Allow for this schedule"


def title(task: str) -> str:
    return shorten(" ".join(task.split()), 60)


def local(at: float, zone: str) -> str:
    return f"{datetime.fromtimestamp(at, ZoneInfo(zone)):%a %Y-%m-%d %H:%M}"


def span(seconds: float) -> str:
    parts = []
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1)):
        number, seconds = divmod(seconds, size)
        parts += [count(int(number), unit)] if number else []
    return " ".join(parts) or "moment"


def timing(when: Timing) -> str:
    if when.cron:
        said = CronSim(when.cron, datetime.now()).explain()  # noqa: DTZ005 - it does not read the time
        return f"{plain(said, 160)} (`{when.cron[:60]}`), {when.zone} time"
    if when.every:
        return f"Every {span(when.every)}"
    return f"Once, on {local(when.at or 0, when.zone)}, {when.zone} time"


def _tools(plan: Plan) -> str:
    if plan.tool:
        return f"only the call to {code(plan.tool)}, with no model"
    if plan.tools is None:
        who = "its person" if plan.tier is Tier.OWNER else f"{plan.tier}s"
        return f"all that {who} may use there"
    return some([plain(pattern, 32) for pattern in plan.tools], 6) or "none"


def terms(plan: Plan, coming: Sequence[float]) -> list[str]:
    zone = plan.timing.zone
    return [
        f"When: {timing(plan.timing)}",
        *([f"Next ({zone}): {', '.join(local(at, zone) for at in coming)}"] if coming else []),
        f"Posts to: {plan.label}",
        f"Tools: {_tools(plan)}. Calls that need approval still get a card",
        *([f"Persona: {code(plan.persona)}"] if plan.persona else []),
        *(["Dry run: it only reads, and says what else it would do"] if plan.dry_run else []),
    ]


def wider(label: str) -> str:
    return f"**People who cannot read this place can read {label}.** They will see the task and its reports"


def replaces(schedule: Schedule) -> str:
    return f"Replaces {name(schedule)}: it will run as you, with no standing grants"


def name(schedule: Schedule) -> str:
    title = schedule.plan.title
    return code(schedule.id) + ("" if title == schedule.id else f" ({plain(title)})")


def state(schedule: Schedule) -> str:
    if schedule.paused:
        return f"paused, because {_PAUSES[schedule.paused]}"
    due, zone = schedule.next_due, schedule.plan.timing.zone
    return "finished" if due is None else f"next on {local(due, zone)} {zone}"


def line(schedule: Schedule) -> str:
    return f"- {name(schedule)}: {timing(schedule.plan.timing)}. To {schedule.plan.label}, {state(schedule)}"


def fitting(lines: Sequence[str], length: int = _POST_LENGTH) -> str:
    """As many as one post holds."""
    shown: list[str] = []
    for text in lines:
        if (length := length - utf16_units(text) - 1) < 0:
            return "\n".join([*shown, f"- and {len(lines) - len(shown):,} more"])
        shown.append(text)
    return "\n".join(shown)


def listing(found: Sequence[Schedule], page: int, per_page: int, *, shared: bool) -> str:
    rest = len(found) - page * per_page
    lines = [line(schedule) for schedule in found[(page - 1) * per_page : page * per_page]]
    more = f"{rest:,} more: `!schedules {page + 1}`. " if rest > 0 else ""
    hidden = "Those from more private places show only in a DM. " if shared else ""
    return f"{fitting(lines) or NONE_HERE}\n\n{more}{hidden}`!schedules help` lists the commands."


def home(found: Sequence[Schedule], most: int) -> str:
    lines = [*map(line, found[:most]), *([f"- and {len(found) - most:,} more"] if found[most:] else [])]
    return "\n".join(["**Schedules**", "", *(lines or ["None runs as you."])])


def task(plan: Plan) -> str:
    return plan.prompt or f"{plan.tool} {json.dumps(plan.arguments, ensure_ascii=False)}"


def _bound(grant: Standing) -> str:
    arguments = plain(json.dumps(grant.arguments, ensure_ascii=False), 120)
    return f"{code(grant.tool)} with {'exactly' if grant.exact else 'any arguments that include'} {arguments}"


def details(schedule: Schedule, task_length: int = 600, *, discreet: bool = False) -> list[str]:
    """`discreet` leaves out the arguments of grants, which were written for the destination's readers."""
    plan = schedule.plan
    lines = [
        f"Runs as {code(plan.person)}" + (", from the config" if schedule.configured else ""),
        f"Task: {plain(task(plan), task_length)}",
        *terms(plan, ()),
        *(
            f"Allowed by {plain(g.by.name)}: {code(g.tool) if discreet else _bound(g)}"
            for g in schedule.grants
        ),
    ]
    return [f"{name(schedule)}: {state(schedule)}", *(f"- {text}" for text in lines)]


def history(schedule: Schedule, runs: Sequence[Run]) -> list[str]:
    zone = schedule.plan.timing.zone
    lines = [f"- {local(run.at, zone)}: {_OUTCOMES[run.outcome]}{_TRIGGERS[run.trigger]}" for run in runs]
    return (
        [f"Runs of {name(schedule)}, in {zone} time:", *lines] if runs else [f"{name(schedule)} has not run."]
    )


def no_such_schedule(id: str) -> str:
    return f"I can show no schedule {code(id)} here. `!schedules` lists them."


def not_yours(schedule: Schedule) -> str:
    return (
        f"{name(schedule)} runs as {code(schedule.plan.person)}. Only they or an admin can change it, "
        "and starting it takes a tier as high as its own."
    )


def in_the_config(schedule: Schedule) -> str:
    return f"{name(schedule)} comes from the config file, so change or remove it there. It can be paused."


def too_often(least: float) -> str:
    return f"Runs must be at least {span(least)} apart."


def too_many(most: int) -> str:
    return f"One person can have {count(most, 'schedule')}. Delete one first: `!schedules` lists them."


def in_the_past(now: float, zone: str) -> str:
    return f"That time is past. In {zone} it is now {local(now, zone)}."


def too_open(label: str) -> str:
    return (
        f"This conversation holds things that not everyone in {label} may see, so no schedule made here can "
        "post there. Ask again in a new conversation."
    )


def paused(schedule: Schedule) -> str:
    return f"Paused {name(schedule)}."


def resumed(schedule: Schedule) -> str:
    return f"Resumed {name(schedule)}: {state(schedule)}."


def starting(schedule: Schedule, *, trial: bool) -> str:
    return (
        f"Starting {'a dry run of ' if trial else ''}{name(schedule)}. It reports to {schedule.plan.label}."
    )


def still_running(schedule: Schedule) -> str:
    return f"{name(schedule)} has a run that has not ended. Try again once it has."


def revoked(schedule: Schedule) -> str:
    return f"Revoked {count(len(schedule.grants), 'standing grant')} of {name(schedule)}."


def deleted(schedule: Schedule) -> str:
    return f"Deleted {name(schedule)}."


def zone_kept(zone: str) -> str:
    return f"Your new schedules will use {zone} time. Those that you have keep their zones."


def _way_on(schedule: Schedule) -> str:
    return f"Ask me to change it, or write `!schedules resume {plain(schedule.id)}`."


def halted(schedule: Schedule, why: Pause) -> str:
    return f"I paused your schedule {name(schedule)}, because {_PAUSES[why]}. {_way_on(schedule)}"


def halted_for_all(schedule: Schedule) -> str:
    return (
        f"I paused the schedule {code(schedule.id)}, because it runs as {code(schedule.plan.person)}, who is "
        "blocked or has left. An admin can take it over by changing it."
    )


def first_failure(schedule: Schedule, most: int, *, undelivered: bool) -> str:
    then = "" if schedule.next_due is None else f" After {count(most, 'failure')} in a row I pause it."
    cause = "The platform refused my post" if undelivered else "The cause is posted"
    return f"A run of your schedule {name(schedule)} failed. {cause} in {schedule.plan.label}.{then}"


def grant_offer(schedule: str, tool: str, targets: Sequence[str] | None) -> str:
    if targets is None:
        bound = "with exactly these arguments"
    else:
        bound = f"with the same {', '.join(map(code, targets))}" if targets else "with any arguments"
    return f"An approver can also let this and later runs of {code(schedule)} call {code(tool)} {bound}."


def granted(schedule: Schedule, grant: Standing) -> str:
    return (
        f"{plain(grant.by.name)} allowed runs of {code(schedule.id)} to call {_bound(grant)}. "
        f"`!schedules revoke {plain(schedule.id)}` ends that."
    )


def too_many_grants(most: int) -> str:
    return f"A schedule can have {count(most, 'standing grant')}. Revoke them, or approve just this call."
