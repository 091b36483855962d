"""Held calls."""

from dataclasses import dataclass, replace
from enum import StrEnum, auto
from typing import Any

from sqlalchemy import Connection, bindparam, func, select

from bot.domain.people import Speaker, Trust
from bot.domain.tools import HeldCall
from bot.store.codec import Json
from bot.store.prepared import Prepared
from bot.store.signals import CardOpened, emit
from bot.store.tables import actions as table


class State(StrEnum):
    PENDING = auto()
    APPROVED = auto()
    DENIED = auto()
    EXPIRED = auto()
    WITHDRAWN = auto()
    REPLACED = auto()
    """By a card with edited arguments."""


@dataclass(frozen=True, slots=True)
class Decision:
    by: Speaker
    place: str
    """Where they clicked, which is where their tier is looked up again."""
    answer: str = ""
    """The reason for a denial, or the answer to a question. Empty if that was written in the thread."""


@dataclass(frozen=True, slots=True)
class Action:
    id: str
    conversation: int
    turn: int
    requester: Speaker
    calls: tuple[HeldCall, ...]
    """They all have the same needs, and are decided together."""
    floor: Trust
    expires_at: float
    remind_at: float | None
    present: tuple[str, ...]
    """The approvers who can see the thread."""
    absent: tuple[str, ...]
    """Those who get a copy, because the others are too few."""
    state: State = State.PENDING
    votes: tuple[Decision, ...] = ()
    decision: Decision | None = None
    editors: tuple[Speaker, ...] = ()
    granted: bool = False

    @property
    def call(self) -> HeldCall:
        return self.calls[0]

    @property
    def editor(self) -> Speaker | None:
        return self.editors[-1] if self.editors else None

    @property
    def grantable(self) -> bool:
        return len(self.calls) == 1 and self.call.targets is not None


c = table.c
_ACTION = Json[Action](Action)
_PENDING = c.state == State.PENDING
_BODIES = select(c.body)
_BY_ID = Prepared(_BODIES.where(c.id == bindparam("id_")))
_PENDING_IN = Prepared(_BODIES.where(_PENDING, c.conversation == bindparam("conversation_")))
_NEXT_DUE = Prepared(select(func.min(c.expires_at), func.min(c.remind_at)).where(_PENDING))
_INSERT = Prepared(table.insert())
_UPDATE = Prepared(table.update().where(c.id == bindparam("id_"), _PENDING))


def where(conn: Connection, *conditions: Any) -> list[Action]:
    return [_ACTION.load(body) for body in conn.scalars(_BODIES.where(*conditions))]


def add(conn: Connection, action: Action) -> None:
    indexed = {key: getattr(action, key) for key in c.keys()[:-1]}
    _INSERT.run(conn, indexed | {"body": _ACTION.dump(action)})
    emit(conn, CardOpened())


def get(conn: Connection, id: str) -> Action | None:
    return next((_ACTION.load(body) for (body,) in _BY_ID.rows(conn, {"id_": id})), None)


def pending(conn: Connection, conversation: int) -> list[Action]:
    return [_ACTION.load(body) for (body,) in _PENDING_IN.rows(conn, {"conversation_": conversation})]


def overdue(conn: Connection, now: float) -> list[Action]:
    return where(conn, _PENDING, c.expires_at <= now)


def waiting(conn: Connection, now: float) -> list[Action]:
    return where(conn, _PENDING, c.expires_at > now)


def claim_reminders(conn: Connection, now: float) -> list[Action]:
    due = [replace(action, remind_at=None) for action in where(conn, _PENDING, c.remind_at <= now)]
    for action in due:
        update(conn, action)
    return due


def next_due(conn: Connection) -> float | None:
    [times] = _NEXT_DUE.rows(conn, {})
    return min(filter(None, times), default=None)


def update(conn: Connection, action: Action) -> bool:
    """Only while the stored card is pending."""
    values = {"state": action.state, "remind_at": action.remind_at, "body": _ACTION.dump(action)}
    return bool(_UPDATE.run(conn, values | {"id_": action.id}))


def settle(conn: Connection, action: Action, state: State, decision: Decision | None) -> Action | None:
    """The one update that decides between clicks, expiry and stop. None for all but the first."""
    settled = replace(action, state=state, decision=decision)
    return settled if update(conn, settled) else None


def erase(conn: Connection, conversation: int) -> None:
    conn.execute(table.delete().where(c.conversation == conversation))
