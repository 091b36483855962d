"""Transactions on PostgreSQL. One advisory lock round each batch makes them run one at a time, as on SQLite.

asyncpg gets a thread and an event loop of its own, so that the lock is never held while the engine's loop
attends to something else.
"""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import cache, partial
from secrets import token_hex
from typing import Any, Concatenate, cast, get_args

import asyncpg
from sqlalchemy import Connection, NullPool
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.util import await_, greenlet_spawn

from bot.domain.errors import SetupError
from bot.store.codec import Json
from bot.store.schema import revision_of, upgrade
from bot.store.session import Done, P, StoreUnavailable, T, Work, run_all
from bot.store.signals import LOCAL, Signal

log = logging.getLogger(__name__)

LOCKS = 0x54687264
"""The first half of each advisory lock's key."""
BATCH_LOCK, MIGRATION_LOCK = 1, 2
STALL_SECONDS = 3
"""How long a replica may hold the lock and say nothing."""
SILENCE_SECONDS = 30
"""How long a batch may take before its connection counts as cut."""
RECEIPT_SECONDS = 30 * 24 * 3600
CHANNEL = "threadhand"
PAYLOAD_BYTES = 8000
MALFORMED = (
    "database_url must look like postgresql://USER:PASSWORD@HOST/DATABASE, with marks in the password "
    "percent-encoded. If it names an environment variable, check that this is set."
)
_SERVER_SETTINGS = {
    "application_name": "threadhand",
    "default_transaction_isolation": "read committed",
    "idle_in_transaction_session_timeout": f"{STALL_SECONDS}s",
    "lock_timeout": f"{STALL_SECONDS}s",
    "jit": "off",
}
_PASSING = ("08", "25006", "25P03", "40", "53", "55P03", "57", "58")
"""SQLSTATEs that are about the server, not the statement."""
_CUT = (OSError, asyncpg.InterfaceError, asyncpg.InternalClientError)
# The server's own timeout misses a client that freezes in the middle of a statement.
_EVICT = f"""
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND classid = {LOCKS} AND objid = {BATCH_LOCK} AND granted
    AND datname = current_database() AND wait_event_type = 'Client'
    AND state_change < clock_timestamp() - interval '{STALL_SECONDS} seconds'"""
# A batch that wrote nothing leaves no receipt: it may run again, and its commit need not wait for the disk.
_SEAL = f"""
    WITH receipt AS (
        INSERT INTO receipts (session, batch, at) SELECT $1, $2, extract(epoch FROM now())
        WHERE pg_current_xact_id_if_assigned() IS NOT NULL OR cardinality($3::text[]) > 0
        ON CONFLICT (session) DO UPDATE SET batch = excluded.batch, at = excluded.at)
    SELECT pg_notify('{CHANNEL}', payload) FROM unnest($3::text[]) payload"""
_SIGNALS = {kind.__name__: kind for kind in get_args(Signal)}


@cache
def _codec(name: str) -> Json[Signal]:
    return Json(_SIGNALS[name])


def _payloads(done: list[Done]) -> list[str]:
    """Numbered, because the server folds equal ones."""
    shared = (signal for *_, signals in done for signal in signals if not isinstance(signal, LOCAL))
    named = ((type(signal).__name__, signal) for signal in shared)
    payloads = (f"{n} {name} {_codec(name).dump(signal)}" for n, (name, signal) in enumerate(named))
    return [payload for payload in payloads if len(payload.encode()) < PAYLOAD_BYTES]


def cause(error: BaseException) -> str:
    """Without the statement's values."""
    error = error.orig if isinstance(error, DBAPIError) and error.orig else error
    return str(error).partition("\n")[0] or type(error).__name__


class _InDoubt(SetupError):
    """The process is ending, and cannot wait to learn whether a batch was committed."""


class Batches:
    """One connection, made anew when it breaks. Its methods run in a greenlet, as `run_sync` does it."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._engine = create_async_engine(
            "postgresql+asyncpg://",
            async_creator=self._dial,
            poolclass=NullPool,
            isolation_level="AUTOCOMMIT",  # Transactions are begun here, in one round trip with the lock.
            hide_parameters=True,
            connect_args={"prepared_statement_cache_size": 1000},
        ).sync_engine
        self._core: Connection | None = None
        self._id, self._batch = token_hex(8), 0
        self._missed = False
        self.hear: Callable[[Signal], object] | None = None
        """Gets other processes' signals, on this thread."""
        self.patient = True
        """Whether to wait out an outage to learn what became of a commit."""

    async def _dial(self) -> "asyncpg.Connection[asyncpg.Record]":
        self._raw = await asyncpg.connect(self._url, timeout=5, server_settings=_SERVER_SETTINGS)
        if self.hear:
            await self._raw.add_listener(CHANNEL, self._notified)
        return self._raw

    def _notified(self, _raw: object, pid: int, _channel: str, payload: object) -> None:
        if self.hear and pid != self._raw.get_server_pid():
            with suppress(KeyError, ValueError):  # From another release, during a rolling restart.
                _, name, fields = str(payload).split(" ", 2)
                self.hear(_codec(name).load(fields))

    def connect(self) -> Connection:
        if self._core and self._raw.is_closed():
            self.release()
        if not self._core:
            try:
                self._core = self._engine.connect()
            except (*_CUT, DBAPIError, asyncpg.PostgresError) as error:
                raise StoreUnavailable(cause(error)) from None
            except ValueError:  # Its text may quote the password.
                raise SetupError(MALFORMED) from None
        return self._core

    def release(self) -> None:
        if core := self._core:
            self._core, self._missed = None, True
            self._raw.terminate()
            core.invalidate()
            core.close()

    def changed_elsewhere(self) -> bool:
        """Whether signals were missed, for want of a connection."""
        missed, self._missed = self._missed and bool(self._core), self._missed and not self._core
        return missed

    def execute(self, script: str) -> None:
        await_(self._raw.execute(script))

    def migrate(self) -> None:
        conn = self.connect()
        self.execute(
            "BEGIN; SET LOCAL lock_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = '1min'; "
            f"SELECT pg_advisory_xact_lock({LOCKS}, {MIGRATION_LOCK})"
        )
        if (encoding := self._raw.get_settings().server_encoding) != "UTF8":
            raise SetupError(f"The database's encoding is {encoding}. Create it with ENCODING 'UTF8'.")
        conn.begin()  # Or Alembic would take the transaction for its own.
        upgrade(conn)
        self.execute(f"DELETE FROM receipts WHERE at < extract(epoch FROM now()) - {RECEIPT_SECONDS}; COMMIT")

    def run_batch(self, batch: list[Work]) -> list[Done]:
        try:
            return self._commit(batch)
        except (StoreUnavailable, _InDoubt) as error:
            return [(None, type(error)(str(error)), []) for _ in batch]
        except Exception as error:  # noqa: BLE001 - handed to the caller whose transaction raised it
            if len(batch) == 1:
                return [(None, error, [])]
            return [self.run_batch([work])[0] for work in batch]

    def _commit(self, batch: list[Work]) -> list[Done]:
        self._batch += 1
        sealed = False
        try:
            with self._locked() as conn:
                done = run_all(conn, batch)
                await_(self._raw.execute(_SEAL, self._id, self._batch, _payloads(done)))
                sealed = True
        except StoreUnavailable:
            if not (sealed and self._went_through()):
                raise
        return done

    def _went_through(self) -> bool:
        """The answer to a commit was lost. Whoever holds the lock next can read how it ended.

        `pg_xact_status` cannot tell: after a crash, the id of a lost transaction may go to another.
        """
        log.warning("The database did not answer a commit. Work waits until it is known how that ended.")
        while True:
            with suppress(StoreUnavailable), self._locked():
                last = await_(self._raw.fetchval("SELECT batch FROM receipts WHERE session = $1", self._id))
                return bool(last == self._batch)
            if not self.patient:
                raise _InDoubt("The database went away, and the last change may or may not be stored.")
            await_(asyncio.sleep(0.25))

    @contextmanager
    def _locked(self) -> Iterator[Connection]:
        conn = self.connect()
        watchdog = asyncio.get_running_loop().call_later(SILENCE_SECONDS, self._raw.terminate)
        try:
            self._begin()
            yield conn
            self.execute("COMMIT")
        except Exception as error:
            state = getattr(getattr(error, "orig", error), "sqlstate", None) or ""
            if state.startswith(_PASSING) or not self._roll_back():
                self.release()  # After a failover, this server may be a standby for good.
                raise StoreUnavailable(cause(error)) from None
            raise
        finally:
            watchdog.cancel()

    def _roll_back(self) -> bool:
        """False if the connection is broken."""
        try:
            self.execute("ROLLBACK")
        except (*_CUT, asyncpg.PostgresError):
            return False
        return True

    def _begin(self) -> None:
        while True:
            try:
                return self.execute(f"BEGIN; SELECT pg_advisory_xact_lock({LOCKS}, {BATCH_LOCK})")
            except asyncpg.LockNotAvailableError:
                self.execute(f"ROLLBACK; {_EVICT}")


class Link:
    def __init__(self, url: str) -> None:
        if not url.startswith(("postgresql://", "postgres://")):
            raise SetupError(MALFORMED)
        self.session = Batches(url)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="database", daemon=True)
        self._thread.start()

    def submit(self, function: Callable[[], T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(greenlet_spawn(function), self._loop)

    async def call(self, function: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self.submit(function))

    def close(self) -> None:
        self.submit(self.session.release).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


class Session:
    """For a command: each call waits for the link's thread."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._batches = link.session

    def _call(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        return self._link.submit(partial(function, *args, **kwargs)).result()

    def migrate(self) -> None:
        self._call(self._batches.migrate)

    def revision(self) -> str | None:
        return self._call(lambda: revision_of(self._batches.connect()))

    def run(self, work: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        [(result, error, _)] = self._call(self._batches.run_batch, [lambda conn: work(conn, *args, **kwargs)])
        if error:
            raise error
        return cast(T, result)

    def snapshot(self) -> AbstractContextManager[Connection]:
        return self.transaction("ISOLATION LEVEL REPEATABLE READ READ ONLY")

    @contextmanager
    def transaction(self, mode: str = "") -> Iterator[Connection]:
        """Outside the lock, and with no time limit."""
        conn = self._call(self._batches.connect)
        self._call(self._batches.execute, f"BEGIN {mode}; SET LOCAL idle_in_transaction_session_timeout = 0")
        try:
            yield cast(Connection, _Remote(conn, self._call))
        except BaseException:
            self._call(self._batches.release)
            raise
        self._call(self._batches.execute, "COMMIT")

    def rebuild(self) -> None:
        self._call(self._batches.connect)
        self._call(self._batches.execute, "VACUUM (SKIP_LOCKED)")

    def drop_old_pages(self) -> bool:
        """The write-ahead log is the server's to recycle."""
        return True


class _Remote:
    """A connection whose methods run on its own thread. Their results hold every row already."""

    def __init__(self, conn: Connection, call: Callable[..., object]) -> None:
        self._conn, self._call = conn, call

    def __getattr__(self, name: str) -> object:
        found = getattr(self._conn, name)
        return partial(self._call, found) if callable(found) else found


FAULTS = (StoreUnavailable, DBAPIError, asyncpg.PostgresError, asyncpg.InterfaceError)


def unusable(error: Exception) -> SetupError:
    return SetupError(
        f"PostgreSQL cannot be used: {cause(error).rstrip('.')}. Check database_url, that the server is "
        "running, and that this user owns the database."
    )


@contextmanager
def session_at(url: str) -> Iterator[Session]:
    with closing(Link(url)) as link:
        link.session.patient = False
        try:
            yield Session(link)
        except FAULTS as error:
            raise unusable(error) from None
