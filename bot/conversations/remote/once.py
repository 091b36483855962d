"""Idempotency keys."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.conversations.remote.refusal import Refusal, Why
from bot.domain.voice import remote as words
from bot.store import web
from bot.tools.tool import digest


@dataclass(frozen=True, slots=True)
class Sent:
    conversation: int
    message: int


@dataclass(frozen=True, slots=True)
class Once:
    caller: str
    key: str | None
    request: object
    """JSON that is the same for a repeat, and for nothing else."""

    def earlier(self, conn: Connection, now: float) -> Sent | None:
        if not (self.key and (kept := web.receipt(conn, self.caller, digest(self.key), now))):
            return None
        if kept.digest != digest(self.request):
            raise Refusal(Why.CONFLICT, words.KEY_REUSED)
        return Sent(*map(int, kept.result.split()))

    def do(self, conn: Connection, work: Callable[[Connection], Sent], now: float) -> Sent:
        """The key is kept in the commit that does the work, and only if that is not refused."""
        if sent := self.earlier(conn, now):
            return sent
        sent = work(conn)
        if self.key:
            kept = web.Receipt(digest(self.request), f"{sent.conversation} {sent.message}")
            web.keep_receipt(conn, self.caller, digest(self.key), kept, now)
        return sent
