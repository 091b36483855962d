"""`/v1`. Its routes only translate: the rules are in `bot.conversations.remote`."""

from fastapi import APIRouter
from pydantic import BaseModel

from bot.web.api import approvals, conversations, schedules, tools


class Problem(BaseModel):
    detail: str


PROBLEMS: dict[int | str, dict[str, object]] = {
    "4XX": {"model": Problem, "description": "The cause is in `detail`. What you may not see is a 404."},
    503: {"model": Problem, "description": "The database or the chat platform cannot be asked just now."},
}


def router() -> APIRouter:
    v1 = APIRouter(prefix="/v1", responses=PROBLEMS)
    for part in (conversations, approvals, tools, schedules):
        v1.include_router(part.router)
    return v1
