"""`/console`: pages for people. Who may see and do what is decided in `bot.conversations.remote`."""

from fastapi import APIRouter

from bot.web.console import approvals, audit, conversations, health, playground, schedules, sessions, spend

PARTS = (sessions, approvals, conversations, playground, schedules, spend, audit, health)


def router() -> APIRouter:
    console = APIRouter(include_in_schema=False)
    for part in PARTS:
        console.include_router(part.router)
    return console
