"""Schedules and their runs, under the rules of `!schedules`."""

from typing import Annotated

from fastapi import Path, Query, Response

from bot.conversations import schedules as access
from bot.conversations.remote.refusal import Refusal, Why
from bot.domain.schedules import Schedule
from bot.domain.voice import console as words
from bot.domain.voice.remote import missing
from bot.schedules.changes import Change, Unchanged
from bot.web.api.caller import shaped
from bot.web.console.visit import Form, Visit, Visitor, pages

PER_PAGE = 25
CHANGES = (Change.RUN, Change.TRIAL, Change.PAUSE, Change.RESUME)
ScheduleId = Annotated[str, Path(pattern=shaped(r"[\w.-]{1,100}"))]

router = pages()


@router.get("/schedules")
async def listing(visit: Visitor, page: Annotated[int, Query(ge=1)] = 1) -> Response:
    found = await access.visible(visit.services, visit.desk.speaker)
    shown = found[(page - 1) * PER_PAGE : page * PER_PAGE]
    runs = {schedule.id: await access.history(visit.services, schedule) for schedule in shown}
    return visit.page(
        "schedules.html", schedules=shown, runs=runs, page=page, more=len(found) > page * PER_PAGE
    )


async def _find(visit: Visit, id: str) -> Schedule:
    if not (schedule := await access.find(visit.services, visit.desk.speaker, id)):
        raise Refusal(Why.MISSING, missing("schedule"))
    return schedule


@router.get("/schedules/{id}")
async def schedule(visit: Visitor, id: ScheduleId) -> Response:
    found = await _find(visit, id)
    needless = Change.PAUSE if found.paused else Change.RESUME
    changes = [c for c in CHANGES if c is not needless and access.may_change(visit.desk.speaker, found, c)]
    runs = await access.history(visit.services, found)
    return visit.page("schedule.html", schedule=found, runs=runs, changes=changes)


@router.post("/schedules/{id}")
async def change(visit: Visitor, id: ScheduleId, form: Form) -> Response:
    found, services, speaker = await _find(visit, id), visit.services, visit.desk.speaker
    if form.get("change") not in CHANGES:
        raise Refusal(Why.INVALID, words.one_of("change", CHANGES))
    if not access.may_change(speaker, found, what := Change(form["change"])):
        raise Refusal(Why.FORBIDDEN, words.NOT_YOUR_SCHEDULE)
    try:
        await services.db.attempt(access.change, speaker, found, what, services.now())
    except Unchanged as why:
        return visit.done(f"/schedules/{id}", str(why))
    return visit.go(f"/schedules/{id}")
