"""This process among the replicas: its heartbeat, its leases, and the poll for what no signal brought."""

import asyncio
import logging
import re
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from secrets import token_hex

from sqlalchemy import Connection

from bot.conversations.budgets import DAY
from bot.conversations.services import Services
from bot.domain.people import platform_of
from bot.domain.workers import Workers, nap
from bot.store import switches
from bot.store.session import LeaseLost, StoreUnavailable
from bot.store.shared import backlog, contested, leases, spending, volume
from bot.store.shared.leases import Lease
from bot.store.signals import Notice, Signal, StopAsked, UrgentWaiting, WorkWaiting, emit

log = logging.getLogger(__name__)

BEATS_PER_LEASE = 6
URGENT_SECONDS = 3
"""How long a click is left to the replica that received it, since only that one can answer it privately."""
LEFT = "replica left"


@dataclass(frozen=True, slots=True)
class _Pulse:
    replicas: int
    lapsed: list[str]
    epochs: set[int]
    backlog: list[Signal]


class Member:
    def __init__(self, services: Services, on_lapse: Callable[[], None]) -> None:
        """`on_lapse` is called when this replica is the one to find that another has gone silent."""
        self._services = services
        self._on_lapse = on_lapse
        self._lease_seconds = services.settings.replicas.lease_seconds
        self._kept: dict[int, asyncio.Timeout] = {}
        self._urgent_since: dict[Signal, float] = {}
        self._heart: Workers[str] = Workers("replica", self._live)
        host = re.sub(r"[^\w.-]", "", socket.gethostname())
        self.id = f"{host}-{token_hex(4)}"
        self.beat_seconds = self._lease_seconds / BEATS_PER_LEASE
        self.replicas = 0
        """How many are alive, this one included. Zero until it has joined, and once it has left."""
        self.draining = False
        self.cut_off: set[str] = set()
        """The platforms that it cannot reach, and whose turns and posts it leaves to the others."""

    def reaches(self, key: str) -> bool:
        """The platform of that person or place."""
        return self._services.connections.has_started(key) and platform_of(key) not in self.cut_off

    async def join(self) -> None:
        db = self._services.db
        await db.run(volume.join, self._services.settings.data_dir, self.id)
        self.replicas = (await db.run(self._report, self._services.now())).replicas
        log.info("Running as replica %s, one of %d.", self.id, self.replicas)
        self._heart.wake(self.id)

    def poll(self) -> None:
        if self.replicas:
            self._heart.wake(self.id)

    async def leave(self) -> None:
        """Whatever is still leased passes to the others at once."""
        await self._heart.close()
        if self.replicas:
            self.replicas = 0
            self._services.db.send(self._say_goodbye)

    def _say_goodbye(self, conn: Connection) -> None:
        leases.leave(conn, self.id)
        emit(conn, Notice(LEFT))

    @asynccontextmanager
    async def keeping(self, lease: Lease) -> AsyncIterator[None]:
        """Releases the lease at the end. If it is lost before then, the block ends quietly."""
        scope = self._kept[lease.epoch] = asyncio.timeout(None)
        try:
            with suppress(LeaseLost):
                async with scope:
                    yield
        except TimeoutError:
            if not scope.expired():
                raise
        finally:
            self.let_go(lease)

    def let_go(self, lease: Lease) -> None:
        self._kept.pop(lease.epoch, None)
        self._services.db.send(lease.release)

    async def _live(self, _id: str, woken: asyncio.Event) -> None:
        with self._services.listening(LEFT, lambda _: self.poll()):
            while True:
                woken.clear()
                with suppress(StoreUnavailable):  # Whoever has work to store says so.
                    await self._beat()
                await nap(self.beat_seconds, woken)

    async def _beat(self) -> None:
        services, kept = self._services, set(self._kept)
        pulse = await services.db.attempt(self._report, services.now())
        self.replicas = services.pacer.sharers = pulse.replicas
        for epoch in kept - pulse.epochs:
            if scope := self._kept.pop(epoch, None):
                log.warning("This replica was silent for too long, and gives up lease %d.", epoch)
                scope.reschedule(0)
        if pulse.lapsed:
            log.warning("Taking over from %s, which went silent.", ", ".join(pulse.lapsed))
            self._on_lapse()
        self._take_up(pulse.backlog)

    def _report(self, conn: Connection, now: float) -> _Pulse:
        replicas, lapsed = leases.beat(conn, self.id, self.beat_seconds, self._lease_seconds)
        contested.delete_duplicates(conn, now)
        spending.drop_before(conn, int(now // DAY) - 1)
        # Here, since a signal that is heard after this transaction is newer than what it read.
        self._services.budgets.switches = switches.read(conn)
        held = leases.held(conn)
        taken = {key for key, (replica, _) in held.items() if replica != self.id}
        own = {epoch for replica, epoch in held.values() if replica == self.id}
        return _Pulse(replicas, lapsed, own, backlog.signals(conn, taken))

    def _take_up(self, signals: list[Signal]) -> None:
        now = asyncio.get_running_loop().time()
        since = self._urgent_since = {
            signal: self._urgent_since.get(signal, now)
            for signal in signals
            if isinstance(signal, UrgentWaiting)
        }
        for signal in signals:
            wanted = not self.draining or isinstance(signal, StopAsked | WorkWaiting)
            if wanted and (signal not in since or now - since[signal] >= URGENT_SECONDS):
                self._services.db.on_signal(signal)
