import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Slots:
    """Caps running turns, first come first served. Nobody holds, or queues for, more than half."""

    def __init__(self, total: int) -> None:
        self._all = asyncio.Semaphore(total)
        self._share = max(1, total // 2)
        self._shares: dict[str, asyncio.Semaphore] = {}
        self._users: Counter[str] = Counter()

    def full_for(self, holder: str) -> bool:
        return self._all.locked() or self._users[holder] >= self._share

    @asynccontextmanager
    async def hold(self, holder: str) -> AsyncIterator[None]:
        share = self._shares.setdefault(holder, asyncio.Semaphore(self._share))
        self._users[holder] += 1
        try:
            async with share, self._all:
                yield
        finally:
            self._users[holder] -= 1
            if not self._users[holder]:
                del self._users[holder], self._shares[holder]
