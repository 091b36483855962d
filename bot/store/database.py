"""How transactions are driven: whole, in batches, on the database's own thread.

A hop between threads costs more than most statements, so a transaction is a plain function that runs
there from start to end, and all that wait at the same moment share one commit. A function may be run
twice, when another in its batch fails, so it must change nothing but the database.
"""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    asynccontextmanager,
    closing,
    contextmanager,
)
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Concatenate

from sqlalchemy import Connection

from bot.config.environment import expand
from bot.config.settings import Settings
from bot.domain.errors import SetupError
from bot.domain.workers import Workers, backoff
from bot.store import sqlite
from bot.store.files import DATABASE, engine_lock, make_folder
from bot.store.session import Link, P, T, Work
from bot.store.session import Session as Session
from bot.store.session import StoreUnavailable as StoreUnavailable
from bot.store.signals import Signal

log = logging.getLogger(__name__)


class Database:
    def __init__(self, link: Link, *, shared: bool = False) -> None:
        self._link = link
        self.shared = shared
        """Whether other replicas may be using it."""
        self._waiting: list[tuple[Work, asyncio.Future[Any]]] = []
        self._committer: Workers[str] = Workers("database", self._commit_waiting)
        self.on_signal: Callable[[Signal], None] = lambda signal: None

    def attempt(
        self, work: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """Run a transaction, in the order of the calls. Cancelling the future does not cancel it."""
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((lambda conn: work(conn, *args, **kwargs), future))
        self._committer.wake("commit")
        return future

    def send(
        self, work: Callable[Concatenate[Connection, P], object], /, *args: P.args, **kwargs: P.kwargs
    ) -> None:
        """Run a transaction that nothing depends on, without waiting to hear how it went."""
        self.attempt(work, *args, **kwargs).cancel()

    async def run(
        self, work: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a transaction, waiting for as long as the store is unavailable."""
        failures = count(1)
        while True:
            try:
                return await self.attempt(work, *args, **kwargs)
            except StoreUnavailable as error:
                log.error("The database cannot be written (%s). Work waits until it can.", error)
                await asyncio.sleep(min(5, backoff(next(failures))))

    async def changed_elsewhere(self) -> bool:
        """Whether another process has committed since the last call. Its signals did not reach this one."""
        return await self._link.call(self._link.session.changed_elsewhere)

    async def _commit_waiting(self, _key: str, _woken: asyncio.Event) -> None:
        batch, self._waiting = self._waiting, []
        done = await self._link.call(partial(self._link.session.run_batch, [work for work, _ in batch]))
        for (_, future), (result, error, signals) in zip(batch, done, strict=True):
            for signal in signals:
                self.on_signal(signal)
            if future.cancelled():
                continue
            if error:
                future.set_exception(error)
            else:
                future.set_result(result)

    async def close(self) -> None:
        await self._committer.idle()
        await self._link.call(self._link.session.release)


def url_of(settings: Settings, env: Mapping[str, str] = os.environ) -> str | None:
    """None for SQLite. A variable that is not set gives an empty URL, which is refused."""
    return None if settings.database_url is None else expand(settings.database_url, env)


def open_database(data_dir: Path, url: str | None = None) -> AbstractAsyncContextManager[Database]:
    """The engine's database, migrated."""
    return _open_sqlite(data_dir) if url is None else _open_postgres(data_dir, url)


@asynccontextmanager
async def _open_postgres(data_dir: Path, url: str) -> AsyncIterator[Database]:
    from bot.store import postgres

    make_folder(data_dir)
    with closing(postgres.Link(url)) as link:
        database, loop = Database(link, shared=True), asyncio.get_running_loop()
        link.session.hear = lambda signal: loop.call_soon_threadsafe(database.on_signal, signal)
        try:
            await link.call(link.session.migrate)
        except postgres.FAULTS as error:
            raise postgres.unusable(error) from None
        try:
            yield database
        finally:
            link.session.patient = False
            await database.close()


@asynccontextmanager
async def _open_sqlite(data_dir: Path) -> AsyncIterator[Database]:
    """Held against a second engine."""
    with engine_lock(data_dir):
        async with sqlite.linked(data_dir / DATABASE) as link:
            database = Database(link)
            try:
                yield database
            finally:
                await database.close()


def database_of(settings: Settings) -> AbstractContextManager[Session]:
    """The configured database, for a command that works whether or not an engine is running."""
    return beside_engine(settings.data_dir, url_of(settings))


def beside_engine(data_dir: Path, url: str | None = None) -> AbstractContextManager[Session]:
    return sqlite.session_in(data_dir) if url is None else _beside_postgres(url)


@contextmanager
def _beside_postgres(url: str) -> Iterator[Session]:
    from bot.store import postgres

    with postgres.session_at(url) as session:
        if not session.revision():
            raise SetupError("The database at database_url is empty. Check it, or start Threadhand once.")
        yield session
