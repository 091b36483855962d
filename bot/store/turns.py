"""Turns. A running turn's row is the checkpoint from which it goes on after a crash."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, bindparam, func, or_, select

from bot.domain.bounds import UNBOUNDED, Bounds
from bot.domain.chat import Post
from bot.domain.events import Ending
from bot.domain.messages import Said, ToolCall, Usage
from bot.domain.people import Speaker, Tier, Trust
from bot.store.codec import Json
from bot.store.prepared import Prepared
from bot.store.signals import StopAsked, WorkWaiting, emit
from bot.store.tables import turns as table

if TYPE_CHECKING:
    from bot.store.shared.leases import Lease


class State(StrEnum):
    READY = auto()
    """At the front of its conversation's queue."""
    RUNNING = auto()
    HELD = auto()
    """Over, while its request waits on a card."""
    ENDED = auto()


class Purpose(StrEnum):
    ANSWER = auto()
    REPORT = auto()
    COMPACT = auto()


@dataclass(frozen=True, slots=True)
class Delegated:
    """A write that a worker has started. A worker's context is not stored, so it cannot be resumed."""

    worker: str
    """The pending call that started the worker."""
    call: ToolCall
    fingerprint: str
    trust: Trust
    audience: Tier
    """These two are the worker's at the time, and hold for whatever it left in the workspace."""
    over: bool = False


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """How far a request has come. A follow-up turn starts from that of the turn before it."""

    asked: tuple[Said, ...] = ()
    """The request in its own words, which a summary may take out of the live context."""
    steps: int = 0
    worked: float = 0
    pending: tuple[ToolCall, ...] = ()
    """Calls that have no result yet."""
    started: str | None = None
    """The fingerprint of the first pending call, once it may have taken effect."""
    ran: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    """To go under the request's last post."""
    files: tuple[Post, ...] = ()
    """To follow it."""
    better_in_dm: bool = False
    bounds: Bounds = UNBOUNDED
    quiet: bool = False
    """A tool has ended the request, with nothing to post."""
    delegated: tuple[Delegated, ...] = ()


@dataclass(frozen=True, slots=True)
class TurnRecord:
    conversation: int
    request: str
    """Shared with the follow-ups after cards."""
    purpose: Purpose
    state: State
    speaker: Speaker
    asked_at: float
    payer: str
    """Whose daily budget it counts against."""
    began_at: float
    action: str | None = None
    """The settled card that this turn follows up."""
    tries: int = 0
    stopped_by: str | None = None
    checkpoint: Checkpoint = Checkpoint()
    usage: Usage = Usage()
    dollars: float = 0
    id: int = 0
    persona: str = ""
    model: str = ""
    outcome: Ending | None = None
    ended_at: float | None = None
    lease: "Lease | None" = None
    """Among replicas, that under which this one runs the turn. It is not stored with it."""


c = table.c
_CHECKPOINT = Json[Checkpoint](Checkpoint)
_TOKENS = (c.input_tokens, c.output_tokens, c.cache_read_tokens, c.cache_write_tokens)
_OPEN = Prepared(
    select(table).where(
        or_(c.state == State.READY, c.state == State.RUNNING, c.state == State.HELD),
        c.conversation == bindparam("conversation_"),
    )
)
_BY_ID = Prepared(select(table).where(c.id == bindparam("id_")))
_INSERT = Prepared(table.insert())
_AS_EXPECTED = table.update().where(
    c.id == bindparam("id_"), c.state == bindparam("state_"), c.tries == bindparam("tries_")
)
_UPDATE = Prepared(_AS_EXPECTED)
_UPDATE_UNLESS_STOPPED = Prepared(_AS_EXPECTED.where(c.stopped_by.is_(None)))
_NAMES = c.keys()


def _record(values: Sequence[Any]) -> TurnRecord:
    row = SimpleNamespace(**dict(zip(_NAMES, values, strict=True)))
    return TurnRecord(
        row.conversation,
        row.request,
        Purpose(row.purpose),
        State(row.state),
        Speaker(row.person, row.name, Tier(row.tier)),
        row.asked_at,
        row.payer,
        row.began_at,
        row.action,
        row.tries,
        row.stopped_by,
        _CHECKPOINT.load(row.checkpoint),
        Usage(*values[-4:]),
        row.dollars,
        row.id,
        row.persona,
        row.model,
        row.outcome and Ending(row.outcome),
        row.ended_at,
    )


def _progress(turn: TurnRecord, checkpoint: Checkpoint) -> dict[str, Any]:
    usage = turn.usage
    return {
        "dollars": turn.dollars,
        "model": turn.model,
        "outcome": turn.outcome,
        "ended_at": turn.ended_at,
        "checkpoint": _CHECKPOINT.dump(checkpoint),
        "input_tokens": usage.input,
        "output_tokens": usage.output,
        "cache_read_tokens": usage.cache_read,
        "cache_write_tokens": usage.cache_write,
    }


def _expecting(turn: TurnRecord) -> dict[str, Any]:
    return {"id_": turn.id, "state_": turn.state, "tries_": turn.tries}


def get(conn: Connection, id: int) -> TurnRecord:
    [row] = _BY_ID.rows(conn, {"id_": id})
    return _record(row)


def find(conn: Connection, id: int) -> TurnRecord | None:
    return next(map(_record, _BY_ID.rows(conn, {"id_": id})), None)


def unfinished(conn: Connection, conversation: int) -> list[TurnRecord]:
    """The running turn, then those that are ready, then those that are held; each oldest first."""
    order = (State.RUNNING, State.READY, State.HELD)
    found = map(_record, _OPEN.rows(conn, {"conversation_": conversation}))
    return sorted(found, key=lambda turn: (order.index(turn.state), turn.id))


def unfinished_of(conn: Connection, person: str) -> list[TurnRecord]:
    unended = select(table).where(c.state.in_([State.READY, State.RUNNING, State.HELD]))
    return [turn for turn in map(_record, conn.execute(unended)) if turn.speaker.person == person]


def add(conn: Connection, turn: TurnRecord) -> TurnRecord:
    values = {
        "conversation": turn.conversation,
        "request": turn.request,
        "purpose": turn.purpose,
        "state": turn.state,
        "person": turn.speaker.person,
        "name": turn.speaker.name,
        "tier": turn.speaker.tier,
        "asked_at": turn.asked_at,
        "payer": turn.payer,
        "persona": turn.persona,
        "began_at": turn.began_at,
        "action": turn.action,
        "tries": turn.tries,
        "stopped_by": turn.stopped_by,
        **_progress(turn, turn.checkpoint),
    }
    if turn.state is State.READY:
        emit(conn, WorkWaiting(turn.conversation))
    return replace(turn, id=_INSERT.insert(conn, values))


def take(conn: Connection, turn: TurnRecord, speaker: Speaker) -> TurnRecord:
    """Start or resume a turn. Counting the try also fences off whoever ran it before."""
    values = {"state": State.RUNNING, "tries": turn.tries + 1, "tier": speaker.tier}
    _UPDATE.run(conn, _expecting(turn) | values)
    return replace(turn, state=State.RUNNING, tries=turn.tries + 1, speaker=speaker)


def is_ours(conn: Connection, turn: TurnRecord) -> bool:
    """False once another replica may have taken it over."""
    return not turn.lease or turn.lease.is_held(conn)


def put_back(conn: Connection, turn: TurnRecord) -> None:
    """A shutdown is no crash, so the try that it cut short does not count."""
    if is_ours(conn, turn):
        _UPDATE.run(conn, _expecting(turn) | {"tries": turn.tries - 1})


def save(conn: Connection, turn: TurnRecord, state: State, checkpoint: Checkpoint, *, stopped: bool) -> bool:
    """The one write of a running turn. Fails once it is stopped, unless the writer knows that it is.

    Raises `LeaseLost`.
    """
    if turn.lease:
        turn.lease.check(conn)
    if state is State.ENDED:  # No words stay here for `!forget` to miss.
        bounds = checkpoint.bounds
        bounds = replace(bounds, call=None) if bounds.call else bounds
        checkpoint = replace(checkpoint, asked=(), files=(), delegated=(), bounds=bounds)
    values = _expecting(turn) | _progress(turn, checkpoint) | {"state": state}
    return bool((_UPDATE if stopped else _UPDATE_UNLESS_STOPPED).run(conn, values))


def end(conn: Connection, turn: TurnRecord) -> None:
    """Close a held turn. Its calls are forgotten here, and live on in any follow-up."""
    checkpoint = replace(turn.checkpoint, pending=())
    save(conn, turn, State.ENDED, checkpoint, stopped=True)


def stop(conn: Connection, turn: TurnRecord, by: str) -> None:
    if _UPDATE_UNLESS_STOPPED.run(conn, _expecting(turn) | {"stopped_by": by}):
        emit(conn, StopAsked(turn.conversation, turn.id, by))


def usage_of(conn: Connection, conversation: int) -> Usage:
    return _usage(conn, c.state.in_(State), c.conversation == conversation)


def tokens_of(conn: Connection, person: str, since: float) -> int:
    return _usage(conn, c.person == person, c.began_at >= since).total


def spent_since(conn: Connection, since: float) -> Sequence[tuple[str, str, float]]:
    """By payer and persona."""
    query = select(c.payer, c.persona, func.sum(c.dollars)).where(c.began_at >= since)
    return [tuple(row) for row in conn.execute(query.group_by(c.payer, c.persona))]


def _usage(conn: Connection, *conditions: Any) -> Usage:
    sums = select(*(func.coalesce(func.sum(column), 0) for column in _TOKENS))
    return Usage(*conn.execute(sums.where(*conditions)).one())


def announce_unfinished(conn: Connection) -> None:
    query = select(c.id, c.conversation).where(c.state.in_([State.READY, State.RUNNING]))
    for _, conversation in sorted(conn.execute(query)):
        emit(conn, WorkWaiting(conversation))
