"""The list of conversations, and the live timeline of one."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Header, Query, Response
from sqlalchemy import Connection
from sse_starlette import ServerSentEvent

from bot.conversations.remote import following, products, sending, timeline, views
from bot.conversations.remote.desk import BEFORE, KEY, Desk
from bot.store import actions, console, overview
from bot.web import downloads, limits, streams
from bot.web.api.caller import LARGEST_ID, Hex, Id, shaped
from bot.web.api.conversations import Index
from bot.web.console import places, trial
from bot.web.console.approvals import Card
from bot.web.console.visit import Visit, Visitor, pages

PER_PAGE = 25
TURNS_AT_ONCE = 15
MOST_EVENTS = 200

router = pages()


@router.get("/conversations")
async def listing(
    visit: Visitor,
    before: Annotated[str | None, Query(pattern=shaped(BEFORE))] = None,
    place: Annotated[str | None, Query(pattern=shaped(KEY))] = None,
) -> Response:
    page, services = await visit.reader.page(PER_PAGE, before, place), visit.services
    return visit.page(
        "conversations.html",
        page=page,
        before=before,
        place=place,
        places=await places.named(services, (found.place for found in page.conversations)),
        names=await services.db.attempt(overview.names, [found.id for found in page.conversations]),
    )


async def _by_look(visit: Visit, id: int) -> bool:
    """Whether only their look lets them see it, which is then recorded. Refuses if nothing does."""
    conversation, services = await visit.reader.conversation(id), visit.services
    if not visit.looking_since or await visit.desk.sees(conversation):
        return False
    await services.db.attempt(
        console.record_opening, visit.desk.person, id, visit.looking_since, services.now()
    )
    return True


@dataclass(frozen=True, slots=True)
class _Window:
    index: str
    earlier: int | None
    """The turn with which the window before it starts."""


def _window(conn: Connection, id: int, turn: int | None) -> _Window:
    """From that turn on, or else the latest turns."""
    ids = overview.turn_ids(conn, id)
    before = ids[:-TURNS_AT_ONCE] if turn is None else [earlier for earlier in ids if earlier < turn]
    if not before:
        return _Window(timeline.START, None)
    seq, post = overview.before_turn(conn, id, before[-1] + 1)
    return _Window(f"{seq}.{2 * before[-1] + 1}.{post}", before[-TURNS_AT_ONCE:][0])


def _as_they_stand(events: Sequence[views.Event]) -> list[views.Event]:
    """A post is shown where it first came, in its latest version."""
    return list(
        {event.id if isinstance(event, views.Post) else n: event for n, event in enumerate(events)}.values()
    )


async def _state(visit: Visit, id: int) -> dict[str, Any]:
    """What the parts round the timeline show. It is checked after the reading, so that all is covered."""
    desk = visit.reader
    pending = await desk.services.db.attempt(actions.pending, id)
    artifacts, conversation = await products.listed(desk, id), await desk.described(id)
    by_look = await _by_look(visit, id)
    return {
        "conversation": conversation,
        "by_look": by_look,
        "own": conversation.place == desk.place,
        "artifacts": artifacts,
        # The HTTP channel has its cards among its posts.
        "cards": [Card.of(action, desk, may_press=not by_look) for action in pending if not conversation.key],
    }


@router.get("/conversations/{id}")
async def conversation(
    visit: Visitor,
    id: Id,
    turn: Annotated[int | None, Query(ge=1, le=LARGEST_ID)] = None,
    after: Annotated[str | None, Query(pattern=shaped(timeline.INDEX))] = None,
) -> Response:
    window = await visit.services.db.attempt(_window, id, turn)
    found = await following.events(visit.reader, id, after or window.index, MOST_EVENTS)
    state = await _state(visit, id)
    place = state["conversation"].place
    return visit.page(
        "conversation.html",
        **state,
        place=(await places.named(visit.services, [place]))[place],
        trial=trial.bounds_of(state["conversation"].key),
        events=_as_they_stand(found.events),
        index=found.index,
        earlier=None if after else window.earlier,
        live=not (found.more and (turn or after)),
    )


async def _lasting(visit: Visitor) -> AsyncIterator[None]:
    with limits.held_open(visit.request, visit.desk.person):
        yield


@router.get("/conversations/{id}/stream", dependencies=[Depends(_lasting)])
async def stream(
    visit: Visitor,
    id: Id,
    after: Index = timeline.START,
    last_event_id: Annotated[str | None, Header(pattern=shaped(timeline.INDEX))] = None,
) -> Response:
    """Fragments of the page. The session, the tier and any look are checked again before each batch."""
    state = await _state(visit, id)

    async def renew() -> Desk:
        nonlocal visit, state
        visit = await visit.again()
        state = await _state(visit, id)
        return visit.reader

    async def fragments() -> AsyncIterator[ServerSentEvent]:
        yield ServerSentEvent(shown := visit.html("parts/state.html", **state))
        drawn = state
        async for event in following.follow(visit.reader, id, last_event_id or after, renew):
            html = visit.html("parts/events.html", events=[event], **state)
            if drawn is not state:
                drawn, latest = state, visit.html("parts/state.html", **state)
                html, shown = html + (latest if latest != shown else ""), latest
            yield ServerSentEvent(html, id=event.index)

    return streams.Stream(fragments())


@router.post("/conversations/{id}/stop")
async def stop(visit: Visitor, id: Id) -> Response:
    await sending.stop(visit.desk, id)
    return visit.done(f"/conversations/{id}")


@router.get("/conversations/{id}/artifacts/{artifact}")
async def artifact(visit: Visitor, id: Id, artifact: Id) -> Response:
    await _by_look(visit, id)
    return downloads.response(await products.artifact(visit.reader, id, artifact))


@router.get("/conversations/{id}/posts/{post}/file")
async def posted_file(visit: Visitor, id: Id, post: Hex) -> Response:
    await _by_look(visit, id)
    return downloads.response(await products.of_post(visit.reader, id, post))
