"""One person's data. It goes a conversation at a time, so that a running engine is never kept waiting."""

import re
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, Table, Text, or_, select, union

from bot import folders
from bot.domain.messages import Entry, Note, Outcome, Reply, Said, ToolResult
from bot.store import (
    accounts,
    actions,
    artifacts,
    audit,
    console,
    conversations,
    inbox,
    log,
    outbox,
    plugin_values,
    schedules,
    spend,
    tables,
    turns,
    web,
)
from bot.store.audit import Kind
from bot.store.browsing import ANY_TURN
from bot.store.erasure import parts, remembered
from bot.store.erasure.conversation import wipe
from bot.store.memory.entries import forget_schedule
from bot.store.signals import Erased, emit

ERASED = "[erased]"
NOBODY = "erased"
"""In place of a person's key, where an empty one would let the next speaker take their part."""
_ABOUT_A_CARD = (
    Kind.VOTED,
    Kind.APPROVED,
    Kind.DENIED,
    Kind.EDITED,
    Kind.WITHDRAWN,
    Kind.EXPIRED,
    Kind.GRANTED,
)
Withdraw = Callable[[Connection, actions.Action], object]
a, c, i, t = tables.actions.c, tables.conversations.c, tables.inbox.c, tables.turns.c
m, o = tables.memories.c, tables.outbox.c


@dataclass(frozen=True, slots=True)
class Traces:
    person: str
    names: frozenset[str]
    conversations: tuple[int, ...]
    elsewhere: bool
    """Whether anything is kept outside conversations, such as a click, a token or a schedule."""


@dataclass(frozen=True, slots=True)
class Removed:
    conversations: int = 0
    """Those that were theirs alone, and went whole."""
    messages: int = 0
    requests: int = 0
    cards: int = 0

    def __add__(self, other: "Removed") -> "Removed":
        return Removed(*map(sum, zip(astuple(self), astuple(other), strict=True)))


def find(conn: Connection, person: str) -> Traces:
    """It reads whole tables, so it belongs in a snapshot and not in a write."""
    names = set(conn.scalars(select(t.name).where(t.person == person).distinct()))
    named = select(audit.c.content).where(audit.c.person == person, audit.c.content.contains('"name"'))
    names |= {str(audit.load(content).get("name", "")) for content in conn.scalars(named)}
    names -= {""}
    places = union(
        select(c.id).where(or_(c.starter == person, c.talker == person)),
        select(i.conversation).where(i.person == person),
        select(t.conversation).where(or_(t.person == person, t.payer == person, t.stopped_by.in_(names))),
        select(a.conversation).where(_mentions(tables.actions, person)),
        select(tables.events.c.conversation).where(log.naming(person)),
        select(o.conversation).where(o.recipient == person),
        select(m.conversation).where(m.author == person),
        select(audit.c.conversation).where(audit.c.person == person),
    )
    found = set(conn.scalars(places))
    elsewhere = None in found or any(part.knows(conn, person) for part in (accounts, console, schedules, web))
    return Traces(person, frozenset(names), tuple(sorted(found - {None})), elsewhere)


def _mentions(table: Table, person: str) -> ColumnElement[bool]:
    """As a column's value, or as a string in its JSON."""
    texts = [column for column in table.c if isinstance(column.type, Text)]
    return or_(*(or_(text == person, text.contains(f'"{person}"', autoescape=True)) for text in texts))


def from_conversation(
    conn: Connection,
    id: int,
    traces: Traces,
    data_dir: Path,
    withdraw: Withdraw,
    *,
    engine_running: bool,
) -> Removed | None:
    """None if a turn is in the way. What they have queued goes even then, so that it starts no other."""
    person, unfinished = traces.person, set(inbox.State) - {inbox.State.DONE}
    parts.finish_items(conn, unfinished, i.conversation == id, i.person == person)
    active = [turn for turn in turns.unfinished(conn, id) if turn.state is not turns.State.HELD]
    own = [turn for turn in active if turn.speaker.person == person]
    cut_off = any(turn.checkpoint.started for turn in own)  # Only an engine can report such a write.
    if cut_off or (active and engine_running):
        return None

    cards = _from_cards(conn, id, person, withdraw)
    for turn in turns.unfinished(conn, id):
        if turn.speaker.person == person:
            turns.end(conn, turn)
    removed = _from_log(conn, id, traces, data_dir)
    _unname(conn, id, traces)
    return replace(removed, cards=cards)


def _from_cards(conn: Connection, id: int, person: str, withdraw: Withdraw) -> int:
    """Returns how many were their own. Another's that still waits loses their vote, and stays."""
    found = actions.where(conn, a.conversation == id, _mentions(tables.actions, person))
    for action in found:
        waits = action.state is actions.State.PENDING
        if waits and person not in {who.person for who in (action.requester, *action.editors)}:
            present, absent = (
                tuple(p for p in group if p != person) for group in (action.present, action.absent)
            )
            votes = tuple(vote for vote in action.votes if vote.by.person != person)
            actions.update(conn, replace(action, present=present, absent=absent, votes=votes))
            continue
        if waits:
            withdraw(conn, action)
        conn.execute(tables.actions.delete().where(a.id == action.id))
    return sum(action.requester.person == person for action in found)


def _from_log(conn: Connection, id: int, traces: Traces, data_dir: Path) -> Removed:
    person, rows = traces.person, log.rows(conn, id)
    taken = conn.execute(select(t.id, t.person, t.request).where(*_turns_of(id))).all()
    theirs = {turn.id: turn.request for turn in taken if turn.person == person}
    speakers = [row.entry.speaker.person for row in rows if isinstance(row.entry, Said)]
    removed = Removed(messages=speakers.count(person), requests=len(set(theirs.values())))
    known = conversations.get(conn, id)
    others = {*speakers, *(turn.person for turn in taken)} - {person}
    if person in (known.starter, known.talker) and (known.direct or not others):
        unsent = (o.state == outbox.State.DUE, o.conversation == id, o.label.is_(None), o.message.is_(None))
        conn.execute(tables.outbox.delete().where(*unsent, o.post.is_not(None)))
        wipe(conn, id, data_dir)
        return replace(removed, conversations=1)

    new = {row.seq: _without(row.entry, traces, in_their_turn=row.turn in theirs) for row in rows}
    gone = [row for row in rows if new[row.seq] != row.entry]
    touched = [row.seq for row in gone]
    if (expired := parts.expired_before(conn, id)) is not None:
        touched.append(expired)
    if touched:
        parts.rewrite(conn, id, {row.seq: new[row.seq] for row in gone}, min(touched))
    parts.drop_belongings(conn, id, [row.entry for row in gone], data_dir)
    artifacts.erase(conn, id, data_dir, theirs.keys())
    folders.erase_turns(data_dir, id, theirs.keys())
    return removed


def _turns_of(conversation: int) -> tuple[ColumnElement[bool], ...]:
    return ANY_TURN, t.conversation == conversation


def _without(entry: Entry, traces: Traces, *, in_their_turn: bool) -> Entry:
    """Calls and results keep their shape, their trust and their audience."""
    match entry:
        case Said() if entry.speaker.person == traces.person:
            return Note(parts.MESSAGE_GONE, entry.trust)
        case Reply() if in_their_turn:
            calls = tuple(replace(call, arguments="{}") for call in entry.calls)
            return replace(entry, text=ERASED, calls=calls, native=None)
        case ToolResult() if in_their_turn:
            return replace(entry, text=ERASED)
        case Note() | ToolResult(outcome=Outcome.NOT_RUN) if _is_named(traces, entry.text):
            return replace(entry, text=ERASED)  # Who stopped or denied it, and their reason.
        case ToolResult() if editors := [n for n in traces.names if entry.text.startswith(f"[{n} changed ")]:
            return replace(entry, text=entry.text.replace(editors[0], ERASED, 1))
    return entry


def _is_named(traces: Traces, text: str) -> bool:
    return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in (traces.person, *traces.names))


def _unname(conn: Connection, id: int, traces: Traces) -> None:
    person, known = traces.person, conversations.get(conn, id)
    parts.blank_turns(conn, t.conversation == id)
    for column in (t.person, t.payer):
        conn.execute(tables.turns.update().where(*_turns_of(id), column == person).values({column: NOBODY}))
    theirs = (i.state == inbox.State.DONE, i.conversation == id, i.person == person)
    conn.execute(tables.inbox.update().where(*theirs), {"person": NOBODY})
    conn.execute(
        tables.outbox.delete().where(o.state.in_(outbox.State), o.conversation == id, o.recipient == person)
    )
    parts.blank_failed_posts(conn, id)
    web.erase(conn, id)
    values: dict[str, object] = {"starter": NOBODY, "title": ""} if known.starter == person else {}
    if known.talker == person:  # If they come back to their DM, it is theirs alone again.
        values["talker"] = None if known.direct else NOBODY
    parts.changed(conn, id, **values)


def from_the_rest(conn: Connection, traces: Traces, now: float) -> int:
    """Comes last, as withdrawing a card adds to the audit trail. Returns how many of its entries changed."""
    person = traces.person
    for schedule in schedules.erase_person(conn, person):
        forget_schedule(conn, schedule)
    remembered.delete(conn, m.author == person)
    for part in (accounts, plugin_values, web):
        part.erase_person(conn, person)
    console.sign_out_everywhere(conn, person)
    spend.forget_sums(conn)
    conn.execute(tables.spending.delete().where(tables.spending.c.payer == person))
    conn.execute(tables.grants.delete().where(_mentions(tables.grants, person)))
    conn.execute(
        tables.switches.delete().where(tables.switches.c.key.endswith(f":{person}", autoescape=True))
    )
    _from_inbox(conn, person)
    changed = _from_audit(conn, traces, now)
    emit(conn, Erased(0))
    return changed


def _from_inbox(conn: Connection, person: str) -> None:
    parts.finish_items(conn, [inbox.State.URGENT], i.person == person)
    theirs = tables.inbox.update().where(i.state == inbox.State.DONE, i.person == person)
    # Slack's key for a click holds their id. No history is read for clicks, so none can come again later.
    conn.execute(theirs.where(i.kind == inbox.Kind.CLICK).values(key=f"{NOBODY}:" + i.id.cast(Text)))
    conn.execute(theirs, {"person": NOBODY})


def _from_audit(conn: Connection, traces: Traces, now: float) -> int:
    person = traces.person
    entry, other = audit.c, tables.audit.alias().c
    their_cards = select(other.action).where(other.person == person, other.kind == Kind.HELD)
    about_them = or_(
        entry.person == person,
        entry.content.contains(person, autoescape=True)
        & entry.content.regexp_match(rf"{re.escape(person)}(?!\w)"),
        *((entry.kind == Kind.NOT_RUN) & entry.content.contains(n, autoescape=True) for n in traces.names),
        entry.action.in_(their_cards) & entry.kind.in_(_ABOUT_A_CARD),
    )
    contents = audit.erase(conn, "content", about_them)
    people = audit.erase(conn, "person", entry.person == person)
    audit.record(conn, audit.Entry(now, Kind.ERASED, "", content={"why": "person"}), erased=contents + people)
    return max(contents, people)
