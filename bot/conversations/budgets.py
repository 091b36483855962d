"""Daily spending, by the UTC day. Each turn's row holds its cost, and this keeps the sums at hand."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

from sqlalchemy import Connection

from bot.config.personas import PLAIN
from bot.config.settings import Settings
from bot.domain.people import Tier
from bot.store import switches, turns

DAY = 24 * 3600
EVERYONE = "everyone"
SCHEDULE = "schedule:"
"""What a schedule's name follows, as a payer. A person pays under their identity."""
PERSONA = "persona:"
ASK_AGAIN_SECONDS = 0.25


@dataclass(frozen=True, slots=True)
class Budget:
    payer: str
    spent: float
    cap: float


class OverBudget(Exception):
    def __init__(self, budget: Budget) -> None:
        self.budget = budget


class Paused(Exception):
    """The turn is put back, and goes on at `!resume`."""


class Ledger(Protocol):
    """The sums that replicas share."""

    def read(self, conn: Connection, day: int, known: Mapping[str, float]) -> Mapping[str, float]:
        """What each payer has spent. `known` is what the turns record."""

    def note(self, payers: Iterable[str], dollars: float = 0) -> None:
        """They have spent that much more here, or what they reserve here has changed."""

    async def reserved_elsewhere(self, payers: Iterable[str]) -> Mapping[str, float]:
        """Once the others can see what is reserved here, and their spending has been heard."""


class Budgets:
    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self._spent: defaultdict[tuple[int, str], float] = defaultdict(float)
        self._reserved: dict[str, tuple[int, float]] = {}
        """The calls under way, and what they may cost."""
        self._released = asyncio.Event()
        self.switches: dict[str, int] = {}
        self.ledger: Ledger | None = None

    @property
    def paused(self) -> bool:
        return bool(self.switches.get(switches.PAUSED))

    @property
    def day(self) -> int:
        return int(self._now() // DAY)

    def load(self, conn: Connection) -> None:
        day, spent = self.day, defaultdict[str, float](float)
        self.switches = switches.read(conn)
        for payer, persona, dollars in turns.spent_since(conn, day * DAY):
            for who in _payers(payer, persona):
                spent[who] += dollars
        for who, dollars in (self.ledger.read(conn, day, spent) if self.ledger else spent).items():
            self.hear(day, who, dollars)

    def hear(self, day: int, payer: str, dollars: float) -> None:
        """A payer's total, which may be behind what has been charged here."""
        self._spent[day, payer] = max(self._spent[day, payer], dollars)

    def charge(self, payer: str, persona: str, dollars: float) -> None:
        if ((day := self.day), EVERYONE) not in self._spent:
            self._spent.clear()
        for who in _payers(payer, persona):
            self._spent[day, who] += dollars
        if self.ledger:
            self.ledger.note(_payers(payer, persona), dollars)

    def reserved(self, payer: str) -> float:
        return self._reserved.get(payer, (0, 0))[1]

    def _count(self, payers: Iterable[str], calls: int, dollars: float) -> None:
        for who in payers:
            under_way, total = self._reserved.pop(who, (0, 0))
            if under_way + calls:
                self._reserved[who] = under_way + calls, total + dollars

    def of(self, payer: str, tier: Tier, settings: Settings) -> Budget:
        limits = settings.limits
        if payer == EVERYONE:
            cap = limits.dollars_per_day
        elif payer.startswith(SCHEDULE):
            cap = limits.dollars_per_schedule_per_day
        elif payer.startswith(PERSONA):
            cap = settings.personas.get(payer.removeprefix(PERSONA), PLAIN).dollars_per_day or math.inf
        else:
            cap = (
                limits.dollars_per_guest_per_day if tier <= Tier.GUEST else limits.dollars_per_person_per_day
            )
        raised = self.switches.get(self._raised(payer), 0)
        return Budget(payer, self._spent.get((self.day, payer), 0), cap * (1 + raised))

    async def reserve(self, turn: turns.TurnRecord, settings: Settings, dollars: float) -> None:
        """Raises `OverBudget`. Waits while the calls under way may use up what is left."""
        payers = _payers(turn.payer, turn.persona)
        while True:
            ahead = {who: self.reserved(who) for who in payers}
            if not self._has_room(turn, settings, ahead):
                await self._released.wait()
                continue
            self._count(payers, 1, dollars)
            granted = not self.ledger
            try:
                if self.ledger:
                    others = await self.ledger.reserved_elsewhere(payers)
                    granted = self._has_room(turn, settings, {w: ahead[w] + others[w] for w in payers})
            finally:
                if not granted:
                    self.release(turn, dollars)
            if granted:
                return
            await asyncio.sleep(ASK_AGAIN_SECONDS)

    def _has_room(self, turn: turns.TurnRecord, settings: Settings, reserved: Mapping[str, float]) -> bool:
        budgets = [self.of(who, turn.speaker.tier, settings) for who in reserved]
        if spent := next((budget for budget in budgets if budget.spent >= budget.cap), None):
            raise OverBudget(spent)
        return all(budget.spent + reserved[budget.payer] < budget.cap for budget in budgets)

    def release(self, turn: turns.TurnRecord, dollars: float) -> None:
        self._count(payers := _payers(turn.payer, turn.persona), -1, -dollars)
        if self.ledger:
            self.ledger.note(payers)
        self._released.set()
        self._released.clear()

    def raise_limit(self, conn: Connection, payer: str) -> None:
        """By its configured amount, for today."""
        stored, key = switches.read(conn), self._raised(payer)
        for old in stored.keys() - {switches.PAUSED}:
            if not old.startswith(self._raised("")):
                switches.put(conn, old, 0)
        switches.put(conn, key, stored.get(key, 0) + 1)

    def _raised(self, payer: str) -> str:
        return f"raised:{self.day}:{payer}"


def _payers(payer: str, persona: str) -> tuple[str, ...]:
    return (payer, PERSONA + persona, EVERYONE) if persona else (payer, EVERYONE)
