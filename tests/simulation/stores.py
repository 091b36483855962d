"""The two databases, as one process of the bot reaches them. Each call ends before virtual time goes on."""

import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from bot.store import sqlite, tables
from bot.store.database import beside_engine
from bot.store.files import DATABASE
from tests import postgres


class _Faulty:
    async def call(self, function):
        await self._life.boundary("before a commit", 0.02, risk=0.5)
        if unwritable := self._life.world.suffers("store fault", 0.02):
            self._life.world.tell("the store cannot be written", "store faults")
        result = self._run(function, unwritable)
        await self._life.boundary("after a commit", 0.02, risk=0.5)
        return result


class _SqliteLink(_Faulty, sqlite.Link):
    """The real link without its thread, whose timing no seed could repeat."""

    def __init__(self, path, life):
        super().__init__(path)
        self._life = life
        self._connection = self._connector()
        self.prepare()

    def _run(self, function, unwritable):
        self._conn.execute(f"PRAGMA query_only={unwritable:d}")
        return function()

    def cut(self):
        self.session.release()
        self._conn.close()
        self._connection = None


class _PostgresLink(_Faulty):
    def __init__(self, url, life):
        from bot.store.postgres import Link, Session

        self._life, self._link = life, Link(url)
        self.session = self._link.session
        # Leases keep the server's time, so that of the last life is ended by hand.
        Session(self._link).run(lambda conn: conn.execute(tables.replicas.delete()))

    def _run(self, function, unwritable):
        def with_fault():
            self.session.connect()
            self.session.execute("SET default_transaction_read_only = on")
            try:
                return function()
            finally:
                self.session.release()

        return self._link.submit(with_fault if unwritable else function).result()

    def cut(self):
        self._link.close()


class Store:
    def __init__(self, folder, url):
        self.folder, self.url = folder, url

    def link(self, life):
        return _PostgresLink(self.url, life) if self.url else _SqliteLink(self.folder / DATABASE, life)

    @contextmanager
    def reading(self):
        with beside_engine(self.folder, self.url) as session, session.snapshot() as conn:
            yield conn


@cache
def _empty_sqlite():
    with tempfile.TemporaryDirectory(dir=postgres.IN_MEMORY) as folder:
        _SqliteLink(path := Path(folder, DATABASE), None).cut()
        return path.read_bytes()


@contextmanager
def empty(on_postgres):
    with tempfile.TemporaryDirectory(dir=postgres.IN_MEMORY) as folder:
        if on_postgres:
            with postgres.shared().database() as url:
                yield Store(Path(folder), url)
        else:
            Path(folder, DATABASE).write_bytes(_empty_sqlite())
            yield Store(Path(folder), None)
