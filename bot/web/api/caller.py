"""Who is calling, and what all requests are made of."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Header, HTTPException, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection

from bot.conversations.remote import following, views
from bot.conversations.remote.desk import KEY, Desk
from bot.conversations.remote.once import Sent
from bot.conversations.remote.refusal import Refusal, Why
from bot.conversations.services import Services
from bot.store import tokens, web
from bot.web import limits
from bot.web.shapes import shaped

LONGEST_WAIT = 300
NO_TOKEN = "Send a valid token as `Authorization: Bearer TOKEN`. `threadhand token create` makes one."
_BEARER = HTTPBearer(auto_error=False, description="From `threadhand token create`.")
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]


async def _holder_of(
    services: Services, given: HTTPAuthorizationCredentials | None
) -> tuple[str, str] | None:
    """The token's person, and their place."""

    def read(conn: Connection, secret: str, now: float) -> tuple[str, str] | None:
        person = tokens.use(conn, secret, now)
        return (person, web.place_of(conn, person)) if person else None

    return await services.db.attempt(read, given.credentials, services.now()) if given else None


async def _caller(request: Request, given: Credentials) -> Desk:
    services = request.app.state.services
    if not (holder := await _holder_of(services, given)):
        limits.count(request)
        raise HTTPException(401, NO_TOKEN, {"WWW-Authenticate": "Bearer"})
    person, place = holder
    limits.count(request, person)
    return await Desk.of(services, person, place)


Caller = Annotated[Desk, Depends(_caller)]


async def _lasting(request: Request, desk: Caller) -> AsyncIterator[None]:
    with limits.held_open(request, desk.person):
        yield


LASTING = Depends(_lasting)
"""For a route that may wait or stream."""


async def _renewal(desk: Caller, given: Credentials) -> Callable[[], Awaitable[Desk]]:
    async def renew() -> Desk:
        if not await _holder_of(desk.services, given):
            raise Refusal(Why.FORBIDDEN, NO_TOKEN)
        return await desk.again()

    return renew


Renewal = Annotated[Callable[[], Awaitable[Desk]], Depends(_renewal)]
"""For a request that lasts, during which the token may be revoked."""


Key = Annotated[str, Field(pattern=shaped(KEY))]
IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="For a day, a repeat of the request does nothing new."),
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Waiting(Body):
    wait: float = Field(0, ge=0, le=LONGEST_WAIT)
    """How many seconds to wait for the outcome."""


UNFINISHED: dict[int | str, dict[str, object]] = {
    202: {"model": views.Progress, "description": "It is stored, and has not ended yet."}
}


async def outcome(desk: Desk, sent: Sent, seconds: float, response: Response) -> views.Progress:
    progress = await following.wait(desk, sent.conversation, sent.message, seconds)
    response.status_code = 200 if progress.state == "ended" else 202
    response.headers["Location"] = f"/v1/conversations/{sent.conversation}/messages/{sent.message}"
    return progress
