"""Every replica queues for its own slots, and the first that gets one takes the conversation's lease."""

import asyncio
import time
from dataclasses import replace

from sqlalchemy import Connection

from bot.conversations.arriving.admission import Waiting
from bot.conversations.arriving.signs import Signs
from bot.conversations.arriving.starting import Known, Start, Transcript
from bot.conversations.replica.member import Member
from bot.conversations.running.runner import Runner
from bot.conversations.services import Services
from bot.store import log
from bot.store.shared import leases
from bot.store.shared.leases import Lease

HANDICAP_SECONDS, MOST_HANDICAP_SECONDS = 0.002, 0.1
"""A replica waits that long for each turn that it is running, so that a less busy one gets there first.

Time in the queue counts, so no slot stands empty while work has been waiting.
"""


class SharedRunner(Runner):
    def __init__(self, services: Services, signs: Signs, member: Member) -> None:
        super().__init__(services, signs)
        self._member = member
        self._leases: dict[int, Lease] = {}
        self._heard_at: dict[int, float] = {}

    async def _serve(self, id: int, woken: asyncio.Event) -> None:
        self._heard_at[id] = time.monotonic()
        try:
            await super()._serve(id, woken)
        finally:
            del self._heard_at[id]

    async def _use_slot(self, step: Waiting, woken: asyncio.Event) -> bool:
        id = step.conversation.id
        if self._member.replicas > 1:
            handicap = min(len(self._live) * HANDICAP_SECONDS, MOST_HANDICAP_SECONDS)
            await asyncio.sleep(self._heard_at[id] + handicap - time.monotonic())
        able = self._open and self._member.reaches(step.conversation.place)
        if not (able and (claimed := await self._services.db.run(self._claim, id))):
            return False
        lease, fresh = claimed
        async with self._member.keeping(lease):
            self._leases[id] = lease
            try:
                return fresh.holder != step.holder or await super()._use_slot(fresh, woken)
            finally:
                del self._leases[id]
        return True

    def _claim(self, conn: Connection, id: int) -> tuple[Lease, Waiting] | None:
        """Another replica may have done the work while this one waited for a slot."""
        step = self._next(conn, id, Known(), self._transcripts.get(id))
        if isinstance(step, Waiting) and (lease := leases.claim(conn, leases.for_turns(id), self._member.id)):
            return lease, step
        return None

    def _next(
        self, conn: Connection, id: int, known: Known, cached: Transcript | None
    ) -> Start | Waiting | None:
        """With no lease nothing is known, so no turn can start."""
        if lease := self._leases.get(id):
            lease.check(conn)
            if cached and log.end(conn, id) != cached.first + len(cached.entries):
                cached = None  # Another replica has taken a turn since.
        elif leases.is_elsewhere(conn, leases.for_turns(id), self._member.id):
            return None
        step = super()._next(conn, id, known, cached)
        return replace(step, turn=replace(step.turn, lease=lease)) if isinstance(step, Start) else step
