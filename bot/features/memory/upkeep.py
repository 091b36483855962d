"""Knowing which scopes have entries, so that other turns need not ask, and tidying after deletions."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from sqlalchemy import Connection

from bot.conversations.services import Services
from bot.domain.workers import nap
from bot.store.erasure import remembered
from bot.store.memory import entries, index
from bot.store.signals import Erased, emit

REFRESH_SECONDS = 60
"""A notice may be lost, and a command in another process sends none."""
RETRY_SECONDS = 1

_in_use: dict[int, set[str]] = {}
"""By the `id` of each engine's services."""


def has_any(services: Services, scopes: Iterable[str]) -> bool:
    return not _in_use[id(services)].isdisjoint(scopes)


@asynccontextmanager
async def watching(services: Services) -> AsyncIterator[None]:
    known = _in_use[id(services)] = set()
    try:
        with services.listening(entries.SAVED, known.add):
            known.update(await services.db.run(entries.scopes_in_use))
            yield
    finally:
        del _in_use[id(services)]


async def run(services: Services) -> None:
    known, db, removed = _in_use[id(services)], services.db, asyncio.Event()
    unswept = True
    with services.listening(entries.REMOVED, lambda _: removed.set()):
        while True:
            removed.clear()
            waiting = await db.run(remembered.tidy)
            await nap(RETRY_SECONDS if waiting else REFRESH_SECONDS, removed)
            if removed.is_set() or waiting:
                unswept = True
                continue
            before, found = set(known), await db.run(entries.scopes_in_use)
            known -= before - found  # What was saved meanwhile stays.
            known |= found
            while unswept:
                unswept = await db.run(_sweep)


def _sweep(conn: Connection) -> bool:
    if not (more := index.sweep(conn)):
        emit(conn, Erased(0))  # It empties the write-ahead log.
    return more
