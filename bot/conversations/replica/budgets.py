"""Keeps this replica's budgets in step with the others', so that together they overshoot no more than one."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection

from bot.conversations.budgets import Budgets
from bot.domain.workers import Workers
from bot.store.database import Database
from bot.store.shared import spending
from bot.store.shared.spending import Account

Answer = asyncio.Future[Mapping[str, float]]


class SharedLedger:
    def __init__(self, db: Database, budgets: Budgets, replica: str) -> None:
        self._db = db
        self._budgets = budgets
        self._replica = replica
        self._unposted: defaultdict[str, float] = defaultdict(float)
        self._asking: list[Answer] = []
        self.workers: Workers[str] = Workers("ledger", self._post)

    def read(self, conn: Connection, day: int, known: Mapping[str, float]) -> Mapping[str, float]:
        return {payer: account.spent for payer, account in spending.open_day(conn, day, known).items()}

    def note(self, payers: Iterable[str], dollars: float = 0) -> None:
        for payer in payers:
            self._unposted[payer] += dollars
        self.workers.wake(self._replica)

    async def reserved_elsewhere(self, payers: Iterable[str]) -> Mapping[str, float]:
        self._asking.append(answer := Answer())
        self.note(payers)
        return await answer

    async def _post(self, _replica: str, _woken: asyncio.Event) -> None:
        budgets, day, asking = self._budgets, self._budgets.day, self._asking
        own = {payer: Account(spent, budgets.reserved(payer)) for payer, spent in self._unposted.items()}
        self._asking, self._unposted = [], defaultdict(float)
        accounts = await self._db.run(spending.post, day, self._replica, own) if own else {}
        for payer, account in accounts.items():
            budgets.hear(day, payer, account.spent)
        for answer in asking:
            if not answer.cancelled():
                answer.set_result({payer: account.reserved for payer, account in accounts.items()})
