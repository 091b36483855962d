"""Retry and "still wanted?": a parked message that joins the queue when its author presses a button."""

from sqlalchemy import Connection

from bot.domain import voice
from bot.domain.chat import Button, Post
from bot.store import inbox, outbox
from bot.store.inbox import Item, State


def offer(conn: Connection, conversation: int, item: Item, post: Post, now: float) -> None:
    outbox.add(conn, conversation, post, now, label=_label(item))


def button(item: Item, label: str) -> Button:
    return Button(label, _label(item), "primary")


def find(conn: Connection, id: int, person: str | None = None) -> Item | str:
    """The parked item, or why that person cannot use it."""
    item = inbox.get(conn, id)
    if not item or item.state is not State.PARKED:
        return voice.BUTTON_SPENT
    return item if person in (None, item.person) else voice.NOT_YOUR_BUTTON


def accept(conn: Connection, id: int, person: str, now: float) -> str | None:
    """Returns the reason, if it is not accepted."""
    if isinstance(item := find(conn, id, person), str):
        return item
    inbox.move(conn, item, State.WAITING, sent_at=now)
    outbox.revise(conn, _label(item), Post(voice.going_ahead(item.text)))
    return None


def retract(conn: Connection, item: Item, text: str = voice.WITHDRAWN) -> None:
    inbox.finish(conn, [item])
    outbox.revise(conn, _label(item), Post(text))


def _label(item: Item) -> str:
    return f"go:{item.id}"
