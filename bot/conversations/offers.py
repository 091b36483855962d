"""Retry and "still wanted?": a parked message that joins the queue when its author presses a button."""

from sqlalchemy import Connection

from bot.domain import voice
from bot.domain.chat import Button, Post
from bot.store import inbox, outbox
from bot.store.inbox import Item, State


def offer(conn: Connection, conversation: int, item: Item, text: str, button: str, now: float) -> None:
    post = Post(text, buttons=(Button(button, _label(item), "primary"),))
    outbox.add(conn, conversation, post, now, label=_label(item))


def accept(conn: Connection, id: int, person: str, now: float) -> str | None:
    """Returns the reason, if it is not accepted."""
    item = inbox.get(conn, id)
    if not item or item.state is not State.PARKED:
        return voice.BUTTON_SPENT
    if item.person != person:
        return voice.NOT_YOUR_BUTTON
    inbox.move(conn, item, State.WAITING, sent_at=now)
    outbox.revise(conn, _label(item), Post(voice.going_ahead(item.text)))
    return None


def retract(conn: Connection, item: Item) -> None:
    inbox.finish(conn, [item])
    outbox.revise(conn, _label(item), Post(voice.WITHDRAWN))


def _label(item: Item) -> str:
    return f"go:{item.id}"
