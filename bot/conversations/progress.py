"""The "Working…" post with its Stop button. A turn that ends quickly never gets one."""

import asyncio

from sqlalchemy import Connection

from bot.conversations.services import Services
from bot.conversations.turn import LiveTurn
from bot.domain import voice
from bot.domain.chat import Button, Post
from bot.store import outbox
from bot.store.turns import TurnRecord

AFTER_SECONDS = 1


class Progress:
    def __init__(self, turn: LiveTurn, services: Services) -> None:
        self._turn = turn
        self._services = services
        self._shown = turn.resumed  # The last process may have left one.
        self._timer = asyncio.get_running_loop().call_later(AFTER_SECONDS, self._show)
        if turn.conversation.thread is None:  # It would become the post that opens the report's thread.
            self.cancel()

    def _show(self) -> None:
        self._shown = True
        self._services.db.send(_add, self._turn.record, self._services.now())

    def cancel(self) -> None:
        self._timer.cancel()

    def retract(self) -> None:
        """With the turn's next commit."""
        self.cancel()
        if self._shown:
            self._turn.write(lambda conn: outbox.revise(conn, _label(self._turn.record), None))


def _label(turn: TurnRecord) -> str:
    return f"{outbox.PROGRESS}{turn.id}"


def _add(conn: Connection, turn: TurnRecord, now: float) -> None:
    if not outbox.has(conn, _label(turn)):
        post = Post(voice.WORKING, buttons=(Button(voice.STOP, f"stop:{turn.conversation}:{turn.request}"),))
        outbox.add(conn, turn.conversation, post, now, label=_label(turn))
