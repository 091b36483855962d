"""The database as one SQLite file."""

import logging
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import (
    asynccontextmanager,
    closing,
    contextmanager,
    suppress,
)
from functools import partial
from pathlib import Path
from typing import Concatenate, cast

import aiosqlite
from sqlalchemy import Connection, StaticPool, create_engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError, OperationalError

from bot.domain.errors import SetupError
from bot.store.files import DATABASE, no_database
from bot.store.prepared import DRIVER
from bot.store.schema import revision_of, upgrade
from bot.store.session import Done, P, Session, StoreUnavailable, T, Work, run_all
from bot.store.signals import Erased

log = logging.getLogger(__name__)

# Under Slack's three seconds, so that a locked database fails an event before Slack gives up on it.
BUSY_SECONDS = 2
PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")


def _connect(path: Path) -> sqlite3.Connection:
    with suppress(FileExistsError):  # Closing a file that SQLite has open would drop its locks.
        path.touch(mode=0o600, exist_ok=False)  # The write-ahead log takes the same mode.
    return sqlite3.connect(path, BUSY_SECONDS, isolation_level=None)


def _stay_open(fault: ExceptionContext) -> None:
    """After a Ctrl-C in a statement, Core would close the connection under the transaction."""
    fault.is_disconnect = False


class Batches:
    """One connection, with SQLAlchemy Core on it. It blocks, and stays on the thread that made it."""

    def __init__(self, raw: sqlite3.Connection) -> None:
        self._raw = raw
        for pragma in PRAGMAS:
            raw.execute(f"PRAGMA {pragma}")
        engine = create_engine("sqlite://", creator=lambda: raw, poolclass=StaticPool, hide_parameters=True)
        event.listen(engine, "handle_error", _stay_open)
        self._core = engine.connect()
        self._core.info[DRIVER] = raw
        self._core.begin()  # For good, so that Core leaves transactions to this class.
        self._holds_erased = False
        self._version = self._data_version()

    def release(self) -> None:
        self._core.close()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """For reading. It holds up no writer, but keeps erased text in the write-ahead log while it lasts."""
        with self._raw:
            self._raw.execute("BEGIN")
            yield self._core

    def run(self, work: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """One transaction, whose signals nobody hears."""
        return cast(T, self._commit([lambda conn: work(conn, *args, **kwargs)])[0][0])

    def run_batch(self, batch: list[Work]) -> list[Done]:
        try:
            return self._commit(batch)
        except (OperationalError, sqlite3.OperationalError) as error:
            return [(None, StoreUnavailable(_cause(error)), []) for _ in batch]
        except Exception as error:  # noqa: BLE001 - handed to the caller whose transaction raised it
            if len(batch) == 1:
                return [(None, error, [])]
            return [self.run_batch([work])[0] for work in batch]

    def _commit(self, batch: list[Work]) -> list[Done]:
        with self._raw:
            self._raw.execute("BEGIN IMMEDIATE")
            done = run_all(self._core, batch)
        if self._holds_erased or any(isinstance(signal, Erased) for *_, sent in done for signal in sent):
            self.drop_old_pages()
        return done

    def drop_old_pages(self) -> bool:
        """Erased text lingers in the write-ahead log. If a reader is in the way, later commits try again."""
        self._holds_erased = True
        self._raw.execute("PRAGMA busy_timeout=0")
        try:
            self._holds_erased = bool(self._raw.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0])
        except sqlite3.OperationalError as error:
            log.warning("Erased text stays in the write-ahead log for now: %s", error)
        self._raw.execute(f"PRAGMA busy_timeout={BUSY_SECONDS * 1000}")
        return not self._holds_erased

    def rebuild(self) -> None:
        """`secure_delete` misses the odd copy that a row left behind when it moved to another page.

        Writers wait meanwhile, so this is not for the engine.
        """
        self._raw.execute("VACUUM")

    def changed_elsewhere(self) -> bool:
        if self._holds_erased:  # An idle engine has no later commit.
            self.drop_old_pages()
        before = self._version
        with suppress(sqlite3.OperationalError):  # The next look sees the change.
            self._version = self._data_version()
        return self._version != before

    def _data_version(self) -> int:
        return cast(int, self._raw.execute("PRAGMA data_version").fetchone()[0])


class Link(aiosqlite.Connection):
    """An aiosqlite connection whose thread takes whole functions."""

    def __init__(self, path: Path) -> None:
        super().__init__(partial(_connect, path), 64)

    async def call(self, function: Callable[[], T]) -> T:
        return cast(T, await self._execute(function))  # type: ignore[no-untyped-call]

    def prepare(self) -> None:
        self.session = Batches(self._conn)
        try:
            self.session.run(upgrade)
        except Exception:
            self.session.release()  # On this thread, which the garbage collector would not choose.
            raise


def _cause(error: Exception) -> str:
    return str(error.orig if isinstance(error, DBAPIError) else error)


def _unusable(path: Path, error: Exception) -> SetupError:
    return SetupError(
        f"The database {path} cannot be opened: {_cause(error)}. Check the disk and the "
        "file's permissions, or bring back a backup with `threadhand restore`."
    )


@asynccontextmanager
async def linked(path: Path) -> AsyncIterator[Link]:
    """Migrated."""
    link = Link(path)
    try:
        try:
            await link
            await link.call(link.prepare)
        except (OSError, sqlite3.Error, DBAPIError) as error:
            raise _unusable(path, error) from None
        yield link
    finally:
        await link.close()


@contextmanager
def session_in(data_dir: Path) -> Iterator[Session]:
    path = data_dir / DATABASE
    if not path.is_file():
        raise no_database(data_dir)
    try:
        with closing(_connect(path)) as raw:
            session = Batches(raw)
            try:
                with session.snapshot() as conn:
                    if not revision_of(conn):
                        raise no_database(data_dir)
                yield session
            finally:
                session.release()
    except (sqlite3.Error, DBAPIError) as error:
        raise _unusable(path, error) from None
