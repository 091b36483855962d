"""A conversation's events. They are read from its log, its turns and its posts, so turns do no extra work.

An index is how far each of the three has been read.
"""

from collections.abc import Iterator, Mapping, Sequence
from heapq import merge
from itertools import islice
from math import inf
from operator import attrgetter
from typing import NamedTuple

from pydantic_core import from_json
from sqlalchemy import Connection

from bot.conversations.remote import views
from bot.domain import chat
from bot.domain.events import Ending
from bot.domain.messages import Note, Reply, Said, Summary, ToolCall, ToolResult
from bot.domain.people import Speaker, Tier
from bot.store import actions, browsing, log, turns, web

START = "0.0.0"
INDEX = r"[0-9]{1,9}\.[0-9]{1,18}\.[0-9]{1,18}"
_LOG, _TURNS, _POSTS = range(3)


class _Found(NamedTuple):
    order: tuple[int, float]
    """The turn, and the position in its log."""
    source: int
    read_to: int
    event: views.Event


def read(conn: Connection, conversation: int, after: str, most: int) -> views.Events:
    """`after` has the shape of `INDEX`."""
    index = [int(part) for part in after.split(".")]
    sources = (
        map(_logged, log.rows(conn, conversation, index[_LOG], most + 1)),
        _turns(conn, conversation, index[_TURNS], most + 1),
        map(_posted, web.posts_after(conn, conversation, index[_POSTS], most + 1)),
    )
    found = list(islice(merge(*sources, key=attrgetter("order")), most + 1))
    events = []
    for _, source, read_to, event in found[:most]:
        index[source] = read_to
        after = ".".join(map(str, index))
        events.append(event.model_copy(update={"index": after}))
    return views.Events(events=events, index=after, more=len(found) > most)


def index_after(turn: int, seq: int, post: int) -> str:
    """For reading on from the end of that turn, from that log entry, and after that post."""
    return f"{seq}.{2 * turn + 1}.{post}"


def _logged(row: log.Logged) -> _Found:
    turn = row.turn
    event: views.Event
    match row.entry:
        case Said() as said:
            event = views.Message(
                turn=turn,
                at=views.moment(said.at),
                message=said.source,
                speaker=views.Person.of(said.speaker),
                text=said.text,
                overheard=said.overheard,
                trust=str(said.trust),
            )
        case Reply(text=text, calls=calls, usage=usage):
            event = views.Reply(turn=turn, text=text, calls=list(map(_call, calls)), tokens=usage.total)
        case ToolResult(call_id=call, name=name, text=text, outcome=outcome, seconds=seconds):
            event = views.Result(
                turn=turn, call=call, tool=_tool(name), outcome=outcome, text=text, seconds=seconds
            )
        case Note(text=text, kind=kind) | Summary(text=text, kind=kind):
            event = views.Note(turn=turn, type=kind, text=text)
    return _Found((turn, row.seq), _LOG, row.seq + 1, event)


def _tool(written: str) -> str:
    return written if "." in written else written.replace("__", ".", 1)


def _call(call: ToolCall) -> views.Call:
    try:
        arguments = from_json(call.arguments, allow_inf_nan=False)
    except ValueError:
        arguments = call.arguments
    return views.Call(id=call.id, tool=_tool(call.name), arguments=arguments)


def _turns(conn: Connection, conversation: int, read_to: int, most: int) -> Iterator[_Found]:
    """Each turn has two positions in the index: turn 7 starts at 14, and ends at 15."""
    rows = browsing.turns_from(conn, conversation, (read_to + 1) // 2, most)
    cards = _cards(conn, conversation, rows)
    for row in rows:
        if 2 * row.id > read_to:
            yield _Found((row.id, -inf), _TURNS, 2 * row.id, _started(row, cards))
        if row.state != turns.State.RUNNING:
            yield _Found((row.id, inf), _TURNS, 2 * row.id + 1, _ended(row, cards))


def _cards(
    conn: Connection, conversation: int, rows: Sequence[browsing.TurnRow]
) -> dict[str | int, views.Approval]:
    """By their id, and by that of the turn which they held."""
    held = [row.id for row in rows if row.outcome == Ending.HELD]
    decided = [row.action for row in rows if row.action]
    if not (held or decided):
        return {}
    wanted = actions.c.turn.in_(held) | actions.c.id.in_(decided)
    found = actions.where(conn, actions.c.conversation == conversation, wanted)
    found.sort(key=lambda action: action.state is not actions.State.REPLACED)
    return {key: views.Approval.of(action) for action in found for key in (action.id, action.turn)}


def _started(row: browsing.TurnRow, cards: Mapping[str | int, views.Approval]) -> views.TurnStarted:
    return views.TurnStarted(
        turn=row.id,
        at=views.moment(row.began_at),
        speaker=views.Person.of(Speaker(row.person, row.name, Tier(row.tier))),
        persona=row.persona,
        decided=cards.get(row.action) if row.action else None,
    )


def _ended(row: browsing.TurnRow, cards: Mapping[str | int, views.Approval]) -> views.TurnEnded:
    ended_at = row.ended_at or row.began_at
    return views.TurnEnded(
        turn=row.id,
        at=views.moment(ended_at),
        ending=Ending(row.outcome or Ending.DROPPED),
        held=cards.get(row.id),
        model=row.model,
        seconds=round(ended_at - row.began_at, 3),
        dollars=row.dollars,
        tokens=row.tokens,
    )


def _posted(row: web.Posted) -> _Found:
    post = row.post or chat.Post("")
    event = views.Post(
        turn=row.turn,
        at=views.moment(row.at),
        id=row.key,
        deleted=row.post is None,
        text=post.text,
        verbatim=post.verbatim,
        buttons=[
            views.Button(
                label=button.label, value=button.value, takes_text=button.value.startswith(chat.FORM)
            )
            for button in post.buttons
        ],
        file=post.file.name if post.file else None,
    )
    return _Found((row.turn, inf if row.seq is None else row.seq - 0.5), _POSTS, row.id, event)
