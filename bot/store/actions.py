"""Held calls."""

from dataclasses import dataclass, replace
from enum import StrEnum, auto
from typing import Any

from sqlalchemy import Connection, Row, func, select

from bot.domain.people import Speaker
from bot.domain.tools import HeldCall
from bot.store.codec import Json
from bot.store.signals import CardOpened, emit
from bot.store.tables import actions as table


class State(StrEnum):
    PENDING = auto()
    APPROVED = auto()
    DENIED = auto()
    EXPIRED = auto()
    WITHDRAWN = auto()


@dataclass(frozen=True, slots=True)
class Decision:
    by: Speaker
    place: str
    """Where they clicked, which is where their tier is looked up again."""
    answer: str = ""
    """To a question. Empty if they wrote it in the thread."""


@dataclass(frozen=True, slots=True)
class Action:
    id: str
    conversation: int
    turn: int
    requester: Speaker
    call: HeldCall
    expires_at: float
    state: State = State.PENDING
    decision: Decision | None = None


c = table.c
_SPEAKER = Json[Speaker](Speaker)
_CALL = Json[HeldCall](HeldCall)
_DECISION = Json[Decision](Decision)


def _action(row: Row[Any]) -> Action:
    return Action(
        row.id,
        row.conversation,
        row.turn,
        _SPEAKER.load(row.requester),
        _CALL.load(row.call),
        row.expires_at,
        State(row.state),
        _DECISION.load(row.decision) if row.decision else None,
    )


def _where(conn: Connection, *conditions: Any) -> list[Action]:
    return [_action(row) for row in conn.execute(select(table).where(*conditions))]


def add(conn: Connection, action: Action) -> None:
    values = {
        "id": action.id,
        "conversation": action.conversation,
        "turn": action.turn,
        "state": action.state,
        "requester": _SPEAKER.dump(action.requester),
        "call": _CALL.dump(action.call),
        "expires_at": action.expires_at,
    }
    conn.execute(table.insert(), values)
    emit(conn, CardOpened())


def get(conn: Connection, id: str) -> Action | None:
    return next(iter(_where(conn, c.id == id)), None)


def pending(conn: Connection, conversation: int) -> list[Action]:
    return _where(conn, c.conversation == conversation, c.state == State.PENDING)


def overdue(conn: Connection, now: float) -> list[Action]:
    return _where(conn, c.state == State.PENDING, c.expires_at <= now)


def waiting(conn: Connection, now: float) -> list[Action]:
    return _where(conn, c.state == State.PENDING, c.expires_at > now)


def next_expiry(conn: Connection) -> float | None:
    return conn.execute(select(func.min(c.expires_at)).where(c.state == State.PENDING)).scalar()


def settle(conn: Connection, action: Action, state: State, decision: Decision | None) -> Action | None:
    """The one update that decides between clicks, expiry and stop. None for all but the first."""
    values = {"state": state, "decision": _DECISION.dump(decision) if decision else None}
    won = conn.execute(table.update().where(c.id == action.id, c.state == State.PENDING), values).rowcount
    return replace(action, state=state, decision=decision) if won else None


def erase(conn: Connection, conversation: int) -> None:
    conn.execute(table.delete().where(c.conversation == conversation))
