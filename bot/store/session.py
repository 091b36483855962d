"""What SQLite and PostgreSQL both offer to those who drive transactions."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from sqlalchemy import Connection

from bot.store.signals import Signal

P = ParamSpec("P")
T = TypeVar("T")
Work = Callable[[Connection], Any]
Done = tuple[Any, Exception | None, list[Signal]]


class StoreUnavailable(Exception):
    """The disk is full, or the database is locked or out of reach. Nothing was stored."""


class LeaseLost(Exception):
    """Another replica has taken over this work. Nothing was stored."""


class Batches(Protocol):
    """One connection. Its methods block, so they are for `Link.call`."""

    def run_batch(self, batch: list[Work]) -> list[Done]: ...

    def changed_elsewhere(self) -> bool: ...

    def release(self) -> None: ...


class Link(Protocol):
    """The database's own thread."""

    @property
    def session(self) -> Batches: ...

    async def call(self, function: Callable[[], T]) -> T: ...


class Session(Protocol):
    """The database as a command sees it. Every call blocks."""

    def run(self, work: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """One transaction. A running engine notices it within a second."""

    def snapshot(self) -> AbstractContextManager[Connection]:
        """For reading. It holds up no writer."""

    def rebuild(self) -> None:
        """Clear out what deleted rows have left behind."""

    def drop_old_pages(self) -> bool:
        """False if a reader is in the way."""


def run_all(conn: Connection, batch: list[Work]) -> list[Done]:
    done: list[Done] = []
    for work in batch:
        signals = conn.info["signals"] = []
        done.append((work(conn), None, signals))
    return done
