"""Idempotency keys."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.conversations.remote.refusal import Refusal, Why
from bot.domain.voice import remote as words
from bot.store import web
from bot.store.codec import Json
from bot.tools.tool import digest


@dataclass(frozen=True, slots=True)
class Sent:
    conversation: int
    message: int


_SENT = Json[Sent](Sent)


@dataclass(frozen=True, slots=True)
class Once:
    caller: str
    key: str | None
    request: object
    """JSON that is the same for a repeat, and for nothing else."""

    def do(self, conn: Connection, work: Callable[[Connection], str], now: float) -> str:
        """The key is kept in the commit that does the work, and only if that is not refused."""
        if not self.key:
            return work(conn)
        key, request = digest(self.key), digest(self.request)
        if not (kept := web.receipt(conn, self.caller, key, now)):
            web.keep_receipt(conn, self.caller, key, kept := web.Receipt(request, work(conn)), now)
        if kept.digest != request:
            raise Refusal(Why.CONFLICT, words.KEY_REUSED)
        return kept.result

    def send(self, conn: Connection, work: Callable[[Connection], Sent], now: float) -> Sent:
        return _SENT.load(self.do(conn, lambda conn: _SENT.dump(work(conn)), now))
