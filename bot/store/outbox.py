"""Posts, as they should stand on the platform.

A row without a label goes once it is sent. A labelled row stays, so that it can be revised: the sender
then edits or deletes the message, and of several revisions sends only the last.
A row with both a post and a message is an answer that is to replace its draft.
"""

from dataclasses import dataclass
from enum import StrEnum, auto
from secrets import token_hex
from typing import Any

from sqlalchemy import Connection, bindparam, exists, func, select

from bot.domain.chat import MessageRef, Post
from bot.store.codec import Json
from bot.store.prepared import Prepared
from bot.store.signals import NextPost, PostDue, PostDueSoon, emit
from bot.store.tables import conversations
from bot.store.tables import outbox as table

PROGRESS = "progress:"


class State(StrEnum):
    DUE = auto()
    SENT = auto()
    FAILED = auto()


@dataclass(frozen=True, slots=True)
class Due:
    id: int
    key: str
    label: str | None
    version: int
    created_at: float
    not_before: float
    place: str
    thread: str | None
    title: str
    post: Post | None
    """As first written. Without one, the row only opens the thread."""
    revision: Post | None
    """What it should become, once `version` is above zero. None to delete it."""
    message: MessageRef | None
    """None until it is known to be on the platform."""

    @property
    def is_progress(self) -> bool:
        """Progress may be dropped."""
        return bool(self.label and self.label.startswith(PROGRESS))

    @property
    def is_retracted(self) -> bool:
        return self.version > 0 and self.revision is None


c = table.c
_POST = Json[Post](Post)
_REF = Json[MessageRef](MessageRef)
_TIDYING = (c.message.is_not(None) & c.post.is_(None)) | ((c.version > 0) & c.revision.is_(None))
"""An edit, or a draft that is to go."""
_NEXT = Prepared(
    select(c.id, c.key, c.label, c.version, c.created_at, c.not_before)
    .add_columns(conversations.c.place, conversations.c.thread, conversations.c.title)
    .add_columns(c.post, c.revision, c.message)
    .join_from(table, conversations)
    .where(
        c.state == State.DUE,
        c.conversation == bindparam("conversation_"),
        c.recipient == bindparam("recipient_"),
    )
    .order_by(_TIDYING, c.id)
    .limit(1)
)
_LANES = select(c.conversation, c.recipient).where(c.state == State.DUE).group_by(c.conversation, c.recipient)
_INSERT = Prepared(table.insert())
_THIS = c.id == bindparam("id_")
_UPDATE = Prepared(table.update().where(_THIS))
_SETTLE = Prepared(
    table.update().where(_THIS, c.version == bindparam("version_")).values(state=State.SENT, revision=None)
)
_DELETE = Prepared(table.delete().where(_THIS))
_REVISE = Prepared(
    table.update()
    .where(c.label == bindparam("label_"), (c.state != State.FAILED) | c.message.is_not(None))
    .values(state=State.DUE, version=c.version + 1)
    .returning(c.conversation, c.recipient)
)
_TAKE_DRAFT = Prepared(
    table.delete()
    .where(c.state == State.DUE, c.conversation == bindparam("conversation_"), c.key == bindparam("key_"))
    .returning(c.message)
)


def add(
    conn: Connection,
    conversation: int,
    post: Post | None,
    now: float,
    *,
    label: str | None = None,
    recipient: str = "",
    key: str | None = None,
    replaces: str | None = None,
) -> None:
    """`replaces` is the key of a draft that is on the platform, and was retracted in this transaction."""
    taken = replaces and _TAKE_DRAFT.rows(conn, {"conversation_": conversation, "key_": replaces})
    values = {
        "key": key or token_hex(12),
        "message": taken[0][0] if taken else None,
        "conversation": conversation,
        "recipient": recipient,
        "label": label,
        "state": State.DUE,
        "post": _POST.dump(post) if post else None,
        "version": 0,
        "created_at": now,
        "not_before": 0,
    }
    _INSERT.run(conn, values)
    emit(conn, PostDue(conversation, recipient))


def say(conn: Connection, conversation: int, text: str, now: float) -> None:
    add(conn, conversation, Post(text), now)


def say_once(conn: Connection, conversation: int, text: str, now: float) -> None:
    """For notices that a flood could cause: one that is still unsent serves for the next too."""
    unsent = (c.state == State.DUE, c.conversation == conversation, c.recipient == "", ~_TIDYING)
    head = conn.scalar(select(func.min(c.id)).where(*unsent))  # It may be on the platform already.
    same = (*unsent, c.id != head, c.post == _POST.dump(Post(text)))
    if not conn.scalar(select(exists().where(*same))):
        say(conn, conversation, text, now)


def revise(conn: Connection, label: str, post: Post | None, *, at_once: bool = True) -> None:
    """Change every copy of a labelled post, or delete them."""
    for lane in _REVISE.rows(conn, {"label_": label, "revision": _POST.dump(post) if post else None}):
        emit(conn, PostDue(*lane) if at_once else PostDueSoon(PostDue(*lane)))


def next_due(conn: Connection, lane: PostDue) -> Due | None:
    """New posts in order, and only then edits, so that an answer never waits behind one."""
    rows = _NEXT.rows(conn, {"conversation_": lane.conversation, "recipient_": lane.recipient})
    if not rows:
        return None
    *plain, post, revision, message = rows[0]
    posts = (text and _POST.load(text) for text in (post, revision))
    fields: list[Any] = [*plain, *posts, message and _REF.load(message)]
    return Due(*fields)


def hand_over(conn: Connection, conversation: int) -> None:
    """Spare the sender a trip to the database. Call it last in the transaction."""
    if due := next_due(conn, lane := PostDue(conversation)):
        emit(conn, NextPost(lane, due))


def posted(conn: Connection, due: Due, message: MessageRef) -> None:
    """The post stands as first written. A row that has been revised stays due."""
    if due.label is None:
        drop(conn, due)
        return
    _UPDATE.run(conn, {"id_": due.id, "message": _REF.dump(message), "post": None})
    _SETTLE.run(conn, {"id_": due.id, "version_": 0})


def post_anew(conn: Connection, lane: PostDue, due: Due, draft: MessageRef) -> None:
    """The answer could not replace its draft, so it is posted, and the draft is then deleted."""
    _UPDATE.run(conn, {"id_": due.id, "message": None})
    delete_message(conn, lane.conversation, due.key, draft, due.created_at)


def delete_message(conn: Connection, conversation: int, name: str, message: MessageRef, now: float) -> None:
    """One that has no row, as if it were a retracted draft. `name` must be unique."""
    add(conn, conversation, None, now, label=(label := f"{PROGRESS}{name}"))
    conn.execute(table.update().where(c.label == label), {"message": _REF.dump(message), "version": 1})


def spare(conn: Connection, lane: PostDue, message: MessageRef) -> None:
    """A post was found rather than sent. If it is a draft whose last edit did land, that must now stay."""
    doomed = (c.state == State.DUE, c.conversation == lane.conversation, c.label.startswith(PROGRESS))
    conn.execute(table.delete().where(*doomed, c.message == _REF.dump(message)))


def edited(conn: Connection, due: Due) -> None:
    _SETTLE.run(conn, {"id_": due.id, "version_": due.version})


def drop(conn: Connection, due: Due) -> None:
    _DELETE.run(conn, {"id_": due.id})


def postpone(conn: Connection, due: Due, until: float) -> None:
    _UPDATE.run(conn, {"id_": due.id, "not_before": until})


def fail(conn: Connection, due: Due, reason: str) -> None:
    _UPDATE.run(conn, {"id_": due.id, "state": State.FAILED, "failure": reason})


def erase(conn: Connection, conversation: int) -> None:
    """Drop the copies that are no longer needed. What is still due goes out first."""
    conn.execute(
        table.delete().where(c.state.in_([State.SENT, State.FAILED]), c.conversation == conversation)
    )


def announce_unfinished(conn: Connection) -> None:
    for lane in conn.execute(_LANES).all():
        emit(conn, PostDue(*lane))


def in_doubt(conn: Connection, lane: PostDue | None = None) -> set[str]:
    """The keys of the posts that a sender which was cut off may have had on their way."""
    here = (c.conversation == lane.conversation, c.recipient == lane.recipient) if lane else ()
    heads = _LANES.with_only_columns(func.min(c.id)).where(c.message.is_(None), ~_TIDYING, *here)
    drafts = select(c.key).where(c.state == State.DUE, c.message.is_(None), _TIDYING, *here)
    return {*conn.scalars(select(c.key).where(c.id.in_(heads))), *conn.scalars(drafts)}
