from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field, model_validator
from sse_starlette import ServerSentEvent

from bot.conversations.arriving.reading import LONGEST_CONTEXT
from bot.conversations.remote import following, products, sending, timeline, views
from bot.conversations.remote.desk import KEY, Desk
from bot.domain.bounds import Bounds
from bot.domain.people import Trust
from bot.web import downloads, streams
from bot.web.api.caller import (
    LASTING,
    LONGEST_WAIT,
    UNFINISHED,
    Body,
    Caller,
    IdempotencyKey,
    Key,
    Renewal,
    Waiting,
    outcome,
)
from bot.web.shapes import LONGEST_TEXT, Before, Hex, Id, Index, LastEventId, Place, shaped

_A_FILE: dict[int | str, dict[str, object]] = {200: {"content": {downloads.TYPE: {}}}}

router = APIRouter(tags=["conversations"])


class NewMessage(Waiting):
    text: str = Field(min_length=1, max_length=LONGEST_TEXT)
    """It may be a chat command, such as `!new`."""
    mode: Literal["steer", "queue", "interrupt", "append"] = "steer"
    """If your turn is running: join it, wait for it, or stop it. `append` only adds context for the next."""
    untrusted: bool = False
    """For text that you did not write. It then counts like a web page, holds no command, and never steers."""
    persona: Key | None = None
    dry_run: bool = False

    @model_validator(mode="after")
    def _check(self) -> "NewMessage":
        if not self.text.strip():
            raise ValueError("text is blank")
        if self.mode == "append" and len(self.text) > LONGEST_CONTEXT:
            raise ValueError(f"appended text has at most {LONGEST_CONTEXT} characters")
        return self


class FirstMessage(NewMessage):
    key: Key | None = None
    """Your own name for the conversation. The same key continues it. The audit trail keeps it for good."""


class Press(Body):
    value: str = Field(pattern=shaped("[ -~]{1,100}"))
    text: str = Field("", max_length=LONGEST_CONTEXT)
    """For a button that takes text."""


async def _send(
    desk: Desk, to: int | str | None, body: NewMessage, key: str | None, response: Response
) -> views.Progress:
    if body.mode == "append":
        sent = await sending.append(desk, to, body.text, untrusted=body.untrusted, key=key)
        return await outcome(desk, sent, 0, response)
    floor = Trust.UNTRUSTED if body.untrusted else Trust.OWNER
    bounds = Bounds(floor=floor, dry_run=body.dry_run, persona=body.persona)
    sent = await sending.send(desk, to, sending.Message(body.text, sending.Mode(body.mode), bounds), key)
    return await outcome(desk, sent, body.wait, response)


@router.get("/me", tags=["people"])
async def who_am_i(desk: Caller) -> views.Person:
    """The token's person, with their present tier."""
    return views.Person.of(desk.speaker)


@router.post("/conversations", responses=UNFINISHED, dependencies=[LASTING])
async def start_conversation(
    desk: Caller, body: FirstMessage, response: Response, idempotency_key: IdempotencyKey = None
) -> views.Progress:
    """Start a conversation that is private to you, or continue one by its key."""
    return await _send(desk, body.key, body, idempotency_key, response)


@router.get("/conversations")
async def list_conversations(
    desk: Caller,
    limit: Annotated[int, Query(ge=1, le=100)] = 25,
    before: Before = None,
    place: Place = None,
    key: Annotated[str | None, Query(pattern=shaped(KEY), description="Only yours with this key.")] = None,
) -> views.Page:
    """Your own, and those that you can read in chat. The most recently active come first."""
    return await (desk.keyed(key) if key else desk.page(limit, before, place))


@router.get("/conversations/{id}")
async def get_conversation(desk: Caller, id: Id) -> views.Conversation:
    return await desk.described(id)


@router.post("/conversations/{id}/messages", responses=UNFINISHED, dependencies=[LASTING])
async def send_message(
    desk: Caller, id: Id, body: NewMessage, response: Response, idempotency_key: IdempotencyKey = None
) -> views.Progress:
    """Continue one of your API conversations."""
    return await _send(desk, id, body, idempotency_key, response)


@router.get("/conversations/{id}/messages/{message}", dependencies=[LASTING])
async def get_outcome(
    desk: Caller,
    id: Id,
    message: Id,
    wait: Annotated[float, Query(ge=0, le=LONGEST_WAIT, description="Seconds to wait for its end.")] = 0,
) -> views.Progress:
    """What has become of your message or tool call. The wait goes on while it is held on a card."""
    return await following.wait(desk, id, message, wait, past_cards=True)


@router.post("/conversations/{id}/stop", status_code=204)
async def stop(desk: Caller, id: Id) -> None:
    """Stop the work in progress, as the Stop button does."""
    await sending.stop(desk, id)


@router.post("/conversations/{id}/buttons")
async def press_button(desk: Caller, id: Id, body: Press) -> views.Told:
    """Press a button of a `post` event, such as Retry."""
    return views.Told(text=await sending.press(desk, id, body.value, body.text))


@router.get("/conversations/{id}/events")
async def list_events(
    desk: Caller, id: Id, after: Index = timeline.START, limit: Annotated[int, Query(ge=1, le=200)] = 100
) -> views.Events:
    return await following.events(desk, id, after, limit)


@router.get(
    "/conversations/{id}/stream",
    response_class=Response,
    responses={200: {"content": {"text/event-stream": {}}}},
    dependencies=[LASTING],
)
async def stream_events(
    desk: Caller,
    renew: Renewal,
    id: Id,
    after: Index = timeline.START,
    last_event_id: LastEventId = None,
) -> Response:
    """The same events as server-sent events, with `index` as the id. It stays open for new ones."""
    await desk.conversation(id)

    async def events() -> AsyncIterator[ServerSentEvent]:
        async for event in following.follow(desk, id, last_event_id or after, renew):
            yield ServerSentEvent(event.model_dump_json(), event=event.type, id=event.index)

    return streams.Stream(events())


@router.get("/conversations/{id}/artifacts")
async def list_artifacts(desk: Caller, id: Id) -> list[views.Artifact]:
    """The files and links that its turns have produced since it last started afresh."""
    return await desk.read(id, products.listed)


@router.get("/conversations/{id}/artifacts/{artifact}", response_class=Response, responses=_A_FILE)
async def download_artifact(desk: Caller, id: Id, artifact: Id) -> Response:
    return downloads.response(await products.artifact(desk, id, artifact))


@router.get("/conversations/{id}/posts/{post}/file", response_class=Response, responses=_A_FILE)
async def download_posted_file(desk: Caller, id: Id, post: Hex) -> Response:
    return downloads.response(await products.of_post(desk, id, post))
