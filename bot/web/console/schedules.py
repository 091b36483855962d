"""Schedules and their runs, under the rules of `!schedules`."""

from typing import Annotated

from fastapi import Path, Query, Response

from bot.conversations import schedules as access
from bot.conversations.remote.refusal import Refusal, Why
from bot.domain.voice import console as words
from bot.domain.voice.remote import missing
from bot.schedules.changes import Change, Unchanged
from bot.store import schedules
from bot.web.console.guards import pages
from bot.web.console.visit import Form, Visitor
from bot.web.shapes import shaped

PER_PAGE = 25
CHANGES = (Change.RUN, Change.TRIAL, Change.PAUSE, Change.RESUME)
ScheduleId = Annotated[str, Path(pattern=shaped(r"[\w.-]{1,100}"))]

router = pages()


@router.get("/schedules")
async def listing(visit: Visitor, page: Annotated[int, Query(ge=1)] = 1) -> Response:
    services = visit.services
    found = await (
        services.db.attempt(schedules.every)
        if visit.looking_since
        else access.visible(services, visit.desk.speaker)
    )
    shown = found[(page - 1) * PER_PAGE : page * PER_PAGE]
    runs = await services.db.attempt(lambda conn: {s.id: schedules.runs(conn, s.id) for s in shown})
    return visit.page(
        "schedules.html", schedules=shown, runs=runs, page=page, more=len(found) > page * PER_PAGE
    )


@router.get("/schedules/{id}")
async def schedule(visit: Visitor, id: ScheduleId) -> Response:
    services, speaker = visit.services, visit.desk.speaker
    theirs = await access.find(services, speaker, id)
    found = theirs or (await services.db.attempt(schedules.get, id) if visit.looking_since else None)
    if not found:
        raise Refusal(Why.MISSING, missing("schedule"))
    needless = Change.PAUSE if found.paused else Change.RESUME
    changes = [c for c in CHANGES if theirs and c is not needless and access.may_change(speaker, found, c)]
    return visit.page(
        "schedule.html", schedule=found, runs=await access.history(services, found), changes=changes
    )


@router.post("/schedules/{id}")
async def change(visit: Visitor, id: ScheduleId, form: Form) -> Response:
    services, speaker = visit.services, visit.desk.speaker
    if not (found := await access.find(services, speaker, id)):
        raise Refusal(Why.MISSING, missing("schedule"))
    if form.get("change") not in CHANGES:
        raise Refusal(Why.INVALID, words.one_of("change", CHANGES))
    if not access.may_change(speaker, found, what := Change(form["change"])):
        raise Refusal(Why.FORBIDDEN, words.NOT_YOUR_SCHEDULE)
    try:
        await services.db.attempt(access.change, speaker, found, what, services.now())
    except Unchanged as why:
        return visit.done(f"/schedules/{id}", str(why))
    return visit.go(f"/schedules/{id}")
