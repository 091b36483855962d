"""`threadhand conversations`. Whoever can run it can read the database, so it hides nothing."""

import json as jsonlib
import re
from collections.abc import Iterator
from pathlib import Path
from textwrap import indent

from sqlalchemy import Connection

from bot.cli import printing
from bot.config.load import load
from bot.conversations.remote import desk, timeline, views
from bot.domain.errors import SetupError
from bot.domain.text import clip, storable
from bot.store import browsing, conversations
from bot.store.conversations import Conversation
from bot.store.database import Session, database_of

MOST_LISTED = 1000
AT_ONCE = 500
SHOWN_RESULT = 1000
_TITLE_LENGTH = 50


class Export(views.View):
    conversation: views.Conversation
    events: list[views.Event]


def listing(config: Path, limit: int, before: str | None, place: str | None, json: bool) -> None:
    if not 1 <= limit <= MOST_LISTED:
        raise SetupError(f"--limit must be from 1 to {MOST_LISTED}.")
    if before and not re.fullmatch(desk.BEFORE, before):
        raise SetupError("--before takes the mark at the end of an earlier list.")
    with database_of(load(config)) as session, session.snapshot() as conn:
        found = browsing.latest(conn, desk.position(before), limit + 1, place=place and storable(place))
        page = desk.page_of(conn, found, limit)
    if json:
        printing.emit([page.model_dump_json()])
    elif not found:
        print("There are no conversations.")
    else:
        printing.table(
            ("ID", "ACTIVE", "STATE", "TURNS", "COST", "PLACE", "STARTER", "TITLE"),
            *map(_row, page.conversations),
        )
        if page.next:
            printing.emit([f"More with --before {page.next}"])


def _row(c: views.Conversation) -> tuple[str, ...]:
    figures = (str(c.id), printing.when(c.active_at), c.state, str(c.turns), f"${c.dollars:.4f}")
    return *figures, c.place, c.starter, c.title[:_TITLE_LENGTH]


def named(conn: Connection, id: int) -> Conversation:
    if not (0 < id < 2**63 and (found := conversations.by_id(conn, id))):
        raise SetupError(f"There is no conversation {id}. `threadhand conversations list` shows their ids.")
    return found


def _read(session: Session, id: int) -> Export:
    """In one snapshot, which is closed before a slow reader gets any of it."""
    with session.snapshot() as conn:
        found = named(conn, id)
        pages = [timeline.read(conn, id, timeline.START, AT_ONCE)]
        while pages[-1].more:
            pages.append(timeline.read(conn, id, pages[-1].index, AT_ONCE))
        return Export(
            conversation=desk.describe(conn, [found])[0], events=[e for page in pages for e in page.events]
        )


def export(config: Path, ids: list[int]) -> None:
    with database_of(load(config)) as session:
        if not ids:
            with session.snapshot() as conn:
                ids = browsing.every_id(conn)
        printing.emit(_read(session, id).model_dump_json() for id in ids)


def show(config: Path, id: int) -> None:
    with database_of(load(config)) as session:
        whole = _read(session, id)
    c = whole.conversation
    printing.emit([f"Conversation {id} in {c.place} is {c.state}. Turns: {c.turns}. Cost: ${c.dollars:.4f}."])
    # Indented, so that nobody's text can pass for a line of its own.
    printing.emit(indent(line, "    ").lstrip(" ") for event in whole.events for line in _lines(event))


def _lines(event: views.Event) -> Iterator[str]:
    match event:
        case views.TurnStarted(speaker=who, decided=card):
            yield ""
            yield f"{printing.when(event.at)} turn {event.turn}, for {who.id} ({who.tier})"
            if card:
                by = f" by {card.decided_by.id}" if card.decided_by else ""
                yield f"card {card.id}: {card.state}{by}"
        case views.Message(speaker=who):
            yield f"{'overheard' if event.overheard else 'said'} by {who.name}: {event.text}"
        case views.Reply():
            if event.text:
                yield f"reply: {event.text}"
            for call in event.calls:
                yield f"call: {call.tool} {jsonlib.dumps(call.arguments, ensure_ascii=False)}"
        case views.Result():
            yield f"{event.outcome} in {event.seconds:g} s: {clip(event.text, SHOWN_RESULT)}"
        case views.Note():
            yield f"{event.type}: {event.text}"
        case views.TurnEnded(held=card):
            on = f", on card {card.id}" if card else ""
            yield f"{event.ending} after {event.seconds:g} s, ${event.dollars:.4f}{on}"
        case views.Post():
            pass  # Its words are those of a reply or a card.
