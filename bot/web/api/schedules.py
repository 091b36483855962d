from datetime import datetime

from fastapi import APIRouter
from sqlalchemy import Connection

from bot.conversations import schedules
from bot.conversations.remote import views
from bot.conversations.remote.desk import Desk
from bot.conversations.remote.once import Once
from bot.conversations.remote.refusal import Refusal, Why
from bot.domain import schedules as stored
from bot.domain.events import Ending
from bot.domain.text import storable
from bot.domain.voice import remote as words
from bot.schedules.changes import Change, Unchanged
from bot.web.api.caller import Body, Caller, IdempotencyKey

router = APIRouter(prefix="/schedules", tags=["schedules"])


class Schedule(views.View):
    id: str
    title: str
    run_as: str
    post_to: str
    next_due: datetime | None
    paused: stored.Pause | None


class Run(views.View):
    id: int
    trigger: stored.Trigger
    at: datetime
    conversation: int | None
    outcome: Ending | stored.Skip | None
    """Null while it is queued or running."""


class NewRun(Body):
    dry_run: bool = False


async def _find(desk: Desk, id: str) -> stored.Schedule:
    if not (schedule := await schedules.find(desk.services, desk.speaker, storable(id))):
        raise Refusal(Why.MISSING, words.missing("schedule"))
    return schedule


@router.get("")
async def list_schedules(desk: Caller) -> list[Schedule]:
    """Your own, and those whose places you can read."""
    return [
        Schedule(
            id=found.id,
            title=found.plan.title,
            run_as=found.plan.person,
            post_to=found.plan.to.place,
            next_due=views.moment(found.next_due) if found.next_due else None,
            paused=found.paused,
        )
        for found in await schedules.visible(desk.services, desk.speaker)
    ]


@router.get("/{id:path}/runs")
async def list_runs(desk: Caller, id: str) -> list[Run]:
    """The latest first."""
    return [
        Run(
            id=run.id,
            trigger=run.trigger,
            at=views.moment(run.at),
            conversation=run.conversation,
            outcome=run.outcome,
        )
        for run in await schedules.history(desk.services, await _find(desk, id))
    ]


@router.post("/{id:path}/runs", status_code=202)
async def run_schedule(
    desk: Caller, id: str, body: NewRun | None = None, idempotency_key: IdempotencyKey = None
) -> views.Told:
    """Run it now, with the rights of its own person. The run soon shows in the list."""
    schedule, now = await _find(desk, id), desk.services.now()
    change = Change.TRIAL if body and body.dry_run else Change.RUN

    def ask(conn: Connection) -> str:
        try:
            return schedules.change(conn, desk.speaker, schedule, change, now)
        except Unchanged as why:
            allowed = schedules.may_change(desk.speaker, schedule, change)
            raise Refusal(Why.CONFLICT if allowed else Why.FORBIDDEN, str(why)) from None

    once = Once(desk.person, idempotency_key, ["run", id, change])
    return views.Told(text=await desk.services.db.attempt(once.do, ask, now))
