"""Waiting for a turn that any replica may run. Rows are the truth, and a notice only says when to look."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from sqlalchemy import Connection

from bot.conversations.remote import timeline, views
from bot.conversations.remote.desk import Desk
from bot.conversations.remote.refusal import Refusal, Why
from bot.conversations.services import Services
from bot.domain.events import Ending
from bot.domain.messages import Outcome, ToolResult
from bot.domain.voice import remote as words
from bot.domain.workers import nap
from bot.store import actions, browsing, inbox, log, turns, web
from bot.store.database import StoreUnavailable

T = TypeVar("T")

POLL_SECONDS = 1
EVENTS_AT_ONCE = 20
CLOSING = "closing"
"""The topic on which this process's server ends all waiting."""
LONGEST_RESULT = 1 << 20
_MOST_NOTICES = 5


class _Watch:
    def __init__(self) -> None:
        self.woken = asyncio.Event()
        self.closing = False

    def close(self, _text: str) -> None:
        self.closing = True
        self.woken.set()

    async def rest(self, seconds: float = POLL_SECONDS) -> None:
        await nap(min(seconds, POLL_SECONDS), self.woken)
        self.woken.clear()


@contextmanager
def _watching(services: Services, topic: str) -> Iterator[_Watch]:
    watch = _Watch()
    with services.listening(topic, lambda _: watch.woken.set()), services.listening(CLOSING, watch.close):
        yield watch


async def until(
    services: Services,
    topic: str,
    look: Callable[[], Awaitable[T]],
    done: Callable[[T], bool],
    seconds: float,
) -> T:
    """The last thing seen, also if time ran out."""
    clock = asyncio.get_running_loop().time
    deadline = clock() + seconds
    with _watching(services, topic) as watch:
        while not done(seen := await look()) and (left := deadline - clock()) > 0 and not watch.closing:
            await watch.rest(left)
    return seen


async def events(desk: Desk, id: int, after: str, most: int) -> views.Events:
    return await desk.read(id, lambda conn, _: timeline.read(conn, id, after, most))


async def follow(
    desk: Desk, id: int, after: str, renew: Callable[[], Awaitable[Desk]]
) -> AsyncIterator[views.Event]:
    """Reads on only when its reader does. Ends when `renew` or its desk refuses, or the server closes."""
    services = desk.services
    with _watching(services, web.topic(id)) as watch:
        while not watch.closing:
            found = await services.db.run(timeline.read, id, after, EVENTS_AT_ONCE)
            try:
                if found.events:
                    await (await renew()).conversation(id)
            except (Refusal, StoreUnavailable):
                return
            for event in found.events:
                yield event
            after = found.index
            if not found.more:
                await watch.rest()


async def wait(
    desk: Desk, id: int, message: int, seconds: float, *, past_cards: bool = False
) -> views.Progress:
    """Until the message's request has ended or needs a person."""

    def done(seen: views.Progress | None) -> bool:
        return not seen or seen.state in ("ended", "parked") or (seen.state == "held" and not past_cards)

    services = desk.services
    seen = await until(
        services,
        web.topic(id),
        lambda: services.db.attempt(progress, desk.person, id, message),
        done,
        seconds,
    )
    # Checked last, since they may have lost their rights while they waited.
    await (await desk.again() if seconds else desk).conversation(id)
    if not seen:
        raise Refusal(Why.MISSING, words.missing("message"))
    return seen


def progress(conn: Connection, person: str, id: int, message: int) -> views.Progress | None:
    """None unless it is that person's."""
    item = inbox.get(conn, message)
    if not item or (item.conversation, item.person) != (id, person):
        return None
    if item.state is not inbox.State.DONE:
        return views.Progress(
            conversation=id, message=message, state="parked" if item.state is inbox.State.PARKED else "queued"
        )
    if not (logged := log.made_from(conn, id, [message])):
        return _without_a_turn(conn, id, item)
    request = browsing.request_of(conn, id, logged[0].turn)
    last, dollars = request[-1], sum(turn.dollars for turn in request)
    so_far = views.Progress(conversation=id, message=message, state="running", dollars=dollars)
    if last.state == turns.State.HELD:
        cards = (views.Approval.of(action) for action in actions.pending(conn, id) if action.turn == last.id)
        return so_far.model_copy(update={"state": "held", "approval": next(cards, None)})
    if last.state != turns.State.ENDED:
        return so_far
    ending = Ending.DROPPED if last.outcome in (None, Ending.HELD) else Ending(last.outcome)
    said = _last_words(conn, id, logged[0].seq, last.id)
    return so_far.model_copy(update={"state": "ended", "ending": ending, **said})


def _without_a_turn(conn: Connection, id: int, item: inbox.Item) -> views.Progress:
    """A command is answered by a post alone, and so is a message that was withdrawn or turned away."""
    if browsing.has_unsent(conn, id):
        return views.Progress(conversation=id, message=item.id, state="running")
    posts = web.posts_since(conn, id, item.sent_at, _MOST_NOTICES)
    text = "\n\n".join(row.post.text for row in posts if row.post)
    return views.Progress(conversation=id, message=item.id, state="ended", text=text)


def _last_words(conn: Connection, id: int, seq: int, turn: int) -> dict[str, object]:
    """For a tool call, that is its whole result."""
    text, call = web.answer_of(conn, id, turn)
    results = (entry for entry in (log.read(conn, id, seq) if call else ()) if isinstance(entry, ToolResult))
    if not (result := next((result for result in results if result.call_id == call), None)):
        return {"text": text}
    if result.outcome in (Outcome.DONE, Outcome.FAILED):
        whole = log.read_result(conn, id, result.call_id, 0, LONGEST_RESULT)
        text = whole[0] if whole else result.text
    return {"text": text or result.text, "outcome": result.outcome}
