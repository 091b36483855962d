"""The list of conversations, and the live timeline of one."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Query, Response
from sqlalchemy import Connection
from sse_starlette import ServerSentEvent

from bot.conversations.remote import following, products, sending, timeline, views
from bot.conversations.remote.desk import Desk, describe
from bot.store import actions, console, overview
from bot.store.conversations import Conversation
from bot.web import downloads, limits, streams
from bot.web.console import places, trial
from bot.web.console.approvals import Card
from bot.web.console.guards import pages
from bot.web.console.visit import Visit, Visitor
from bot.web.shapes import LARGEST_ID, Before, Hex, Id, Index, LastEventId, Place, shaped

PER_PAGE = 25
TURNS_AT_ONCE = 15
MOST_EVENTS = 200

router = pages()


@router.get("/conversations")
async def listing(
    visit: Visitor,
    before: Before = None,
    place: Place = None,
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
    """Whether only their look lets them see it, which is then recorded."""
    if not visit.looking_since or await visit.desk.sees(await visit.reader.conversation(id)):
        return False
    services = visit.services
    await services.db.attempt(
        console.record_opening, visit.desk.person, id, visit.looking_since, services.now()
    )
    return True


@dataclass(frozen=True, slots=True)
class _Window:
    index: str
    earlier: int | None
    """The first turn of the window before this one."""


def _window(conn: Connection, id: int, turn: int | None) -> _Window:
    """From that turn on, or else the latest turns."""
    ids = overview.turn_ids(conn, id)
    before = ids[:-TURNS_AT_ONCE] if turn is None else [earlier for earlier in ids if earlier < turn]
    if not before:
        return _Window(timeline.START, None)
    seq, post = overview.before_turn(conn, id, before[-1] + 1)
    return _Window(timeline.index_after(before[-1], seq, post), before[-TURNS_AT_ONCE:][0])


def _as_they_stand(events: Sequence[views.Event]) -> list[views.Event]:
    """A post is shown where it first came, in its latest version."""
    return list(
        {event.id if isinstance(event, views.Post) else n: event for n, event in enumerate(events)}.values()
    )


@dataclass(frozen=True, slots=True)
class _Surroundings:
    """What a page shows round the timeline."""

    conversation: views.Conversation
    artifacts: list[views.Artifact]
    pending: list[actions.Action]


def _surroundings(conn: Connection, found: Conversation) -> _Surroundings:
    [described] = describe(conn, [found])
    # The HTTP channel has its cards among its posts.
    pending = [] if described.key else actions.pending(conn, found.id)
    return _Surroundings(described, products.listed(conn, found), pending)


async def _state(visit: Visit, around: _Surroundings) -> dict[str, Any]:
    """The values for the templates."""
    desk, by_look = visit.reader, await _by_look(visit, around.conversation.id)
    return {
        "conversation": around.conversation,
        "by_look": by_look,
        "own": around.conversation.place == desk.place,
        "artifacts": around.artifacts,
        "cards": [Card.of(action, desk, may_press=not by_look) for action in around.pending],
    }


@router.get("/conversations/{id}")
async def conversation(
    visit: Visitor,
    id: Id,
    turn: Annotated[int | None, Query(ge=1, le=LARGEST_ID)] = None,
    after: Annotated[str | None, Query(pattern=shaped(timeline.INDEX))] = None,
) -> Response:
    def read(conn: Connection, conversation: Conversation) -> tuple[_Window, views.Events, _Surroundings]:
        window = _Window(after, None) if after else _window(conn, id, turn)
        return window, timeline.read(conn, id, window.index, MOST_EVENTS), _surroundings(conn, conversation)

    window, found, around = await visit.reader.read(id, read)
    return visit.page(
        "conversation.html",
        **await _state(visit, around),
        place=await places.name(visit.services, around.conversation.place),
        trial=trial.bounds_of(around.conversation.key),
        events=_as_they_stand(found.events),
        index=found.index,
        earlier=window.earlier,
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
    last_event_id: LastEventId = None,
) -> Response:
    """Fragments of the page. The session, the tier and any look are checked again before each batch."""
    state = await _state(visit, await visit.reader.read(id, _surroundings))

    async def renew() -> Desk:
        nonlocal visit, state
        visit = await visit.again()
        state = await _state(visit, await visit.reader.read(id, _surroundings))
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
