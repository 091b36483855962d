"""Who is calling, and what all requests are made of."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Annotated

from fastapi import Depends, Header, HTTPException, Path, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from bot.conversations.remote import following, views
from bot.conversations.remote.desk import KEY, Desk
from bot.conversations.remote.once import Sent
from bot.conversations.remote.refusal import Refusal, Why
from bot.conversations.services import Services
from bot.store import tokens
from bot.web import limits

LONGEST_WAIT = 300
LARGEST_ID = 2**53
NO_TOKEN = "Send a valid token as `Authorization: Bearer TOKEN`. `threadhand token create` makes one."
_BEARER = HTTPBearer(auto_error=False, description="From `threadhand token create`.")
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]


async def _person(services: Services, given: HTTPAuthorizationCredentials | None) -> str | None:
    return await services.db.attempt(tokens.use, given.credentials, services.now()) if given else None


async def _caller(request: Request, given: Credentials) -> Desk:
    services = request.app.state.services
    person = await _person(services, given)
    limits.count(request, person)
    if not person:
        raise HTTPException(401, NO_TOKEN, {"WWW-Authenticate": "Bearer"})
    return await Desk.of(services, person)


Caller = Annotated[Desk, Depends(_caller)]


async def _lasting(request: Request, desk: Caller) -> AsyncIterator[None]:
    with limits.held_open(request, desk.person):
        yield


LASTING = Depends(_lasting)
"""For a route that may wait or stream."""


async def _renewal(desk: Caller, given: Credentials) -> Callable[[], Awaitable[Desk]]:
    async def renew() -> Desk:
        if not await _person(desk.services, given):
            raise Refusal(Why.FORBIDDEN, NO_TOKEN)
        return await desk.again()

    return renew


Renewal = Annotated[Callable[[], Awaitable[Desk]], Depends(_renewal)]
"""For a request that lasts, during which the token may be revoked."""


def shaped(pattern: str) -> str:
    return f"^{pattern}$"


Id = Annotated[int, Path(ge=1, le=LARGEST_ID)]
Hex = Annotated[str, Path(pattern=shaped("[0-9a-f]{1,64}"))]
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
