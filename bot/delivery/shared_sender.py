"""One sender for each thread among the replicas: the one that holds the lease on its posts."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from bot.delivery.connections import Connections
from bot.delivery.pacer import Pacer
from bot.delivery.sender import Record, Sender
from bot.domain.chat import MessageRef
from bot.store import outbox
from bot.store.database import Database
from bot.store.outbox import Due
from bot.store.shared import contested, leases
from bot.store.shared.leases import Lease
from bot.store.signals import PostDue

FRESH_SECONDS = 1
"""A post that took longer to read may be another's by now, so it is read again."""


class SharedSender(Sender):
    def __init__(
        self,
        db: Database,
        connections: Connections,
        pacer: Pacer,
        data_dir: Path,
        now: Callable[[], float],
        replica: str,
        reaches: Callable[[str], bool],
    ) -> None:
        super().__init__(db, connections, pacer, data_dir, now)
        self._replica = replica
        self._reaches = reaches
        self._leases: dict[PostDue, Lease] = {}

    async def _drain(self, lane: PostDue, woken: asyncio.Event) -> None:
        """The lease is given back only with the last post. Whoever finds it abandoned has reason to doubt."""
        try:
            await super()._drain(lane, woken)
        finally:
            self._leases.pop(lane, None)

    async def _first(self, lane: PostDue) -> Due | None:
        if not (claimed := await self._db.run(self._claim, lane)):
            return None
        self._leases[lane], due, doubted = claimed
        self._doubt(doubted)
        return due

    def _claim(self, conn: Connection, lane: PostDue) -> tuple[Lease, Due, set[str]] | None:
        """A replica that cannot post leaves the lane to the next poll, its own or another's."""
        due = outbox.next_due(conn, lane)
        if not (due and self._reaches(lane.recipient or due.place)):
            return None
        if not (lease := leases.claim(conn, leases.for_posts(lane), self._replica)):
            return None
        return lease, due, outbox.in_doubt(conn, lane) if lease.inherited else set()

    async def _go_on(self, lane: PostDue, record: Record) -> Due | None:
        clock, lease = asyncio.get_running_loop().time, self._leases[lane]
        began = clock()
        due = await self._db.run(_record_if_held, lease, record, lane)
        if due and not self._reaches(lane.recipient or due.place):
            await self._db.run(lease.abandon)
            return None
        if due and clock() - began > FRESH_SECONDS and not await self._db.run(lease.is_held):
            return None
        return due

    def _delivered(
        self, lane: PostDue, due: Due, message: MessageRef | None, at: float, doubted: bool
    ) -> Record:
        record = super()._delivered(lane, due, message, at, doubted)
        return _Posted(record, due.key, message, doubted) if message else record


@dataclass(frozen=True, slots=True)
class _Posted:
    """The record of a new message, which must be kept track of even if the lease is gone."""

    record: Record
    key: str
    message: MessageRef
    doubted: bool

    def __call__(self, conn: Connection) -> None:
        self.record(conn)


def _record_if_held(conn: Connection, lease: Lease, record: Record, lane: PostDue) -> Due | None:
    held = lease.is_held(conn)
    if isinstance(record, _Posted) and (record.doubted or not held):
        contested.note(conn, lane.conversation, record.key, record.message, late=not held)
    if not held:
        return None
    record(conn)
    if not (due := outbox.next_due(conn, lane)):
        lease.release(conn)
    return due
