"""What transactions may count on: first on both databases, then where only PostgreSQL can go wrong."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace

import pytest
from sqlalchemy.exc import IntegrityError

from bot.domain.chat import MessageRef
from bot.domain.errors import SetupError
from bot.store import audit, audit_reading, switches, tables, turns
from bot.store.database import StoreUnavailable, beside_engine, open_database
from bot.store.schema import REVISIONS, revision_of
from bot.store.session import LeaseLost
from bot.store.shared import leases
from bot.store.signals import DraftSent, Notice, PostDue, StopAsked, Switched, emit
from tests.audit.folder import ANN, Folder
from tests.replicas.wire import wired
from tests.stories.talk import eventually


def count(conn):
    """Read, decide, write."""
    switches.put(conn, "n", value := switches.read(conn).get("n", 0) + 1)
    audit.record(conn, audit.Entry(1, audit.Kind.RELOADED, ""))
    return value


async def test_transactions_run_in_order_and_one_that_fails_takes_no_other_with_it(
    tmp_path, each_database_url
):
    def clash(conn):
        count(conn)
        conn.execute(tables.switches.insert(), {"key": "n", "value": 0})

    async with open_database(tmp_path, each_database_url) as db:
        heard = []
        db.on_signal = heard.append
        first, failed, cancelled, last = map(db.attempt, (count, clash, count, count))
        cancelled.cancel()
        assert (await first, await last) == (1, 3)
        assert isinstance(failed.exception(), IntegrityError)
        assert heard == [Switched("n", value) for value in (1, 2, 3)]


async def test_a_command_reads_one_moment_while_the_engine_writes(tmp_path, each_database_url):
    async with open_database(tmp_path, each_database_url) as db:
        with beside_engine(tmp_path, each_database_url) as session:
            assert session.run(count) == 1
            with session.snapshot() as conn:
                assert switches.read(conn) == {"n": 1}
                assert await db.run(count) == 2
                assert switches.read(conn) == {"n": 1}
            session.rebuild()
            assert session.run(audit_reading.verify).seq == 2


async def test_ctrl_c_during_a_statement_is_not_taken_for_a_damaged_database(tmp_path):
    class CtrlC:
        def __conform__(self, _protocol):  # sqlite3 calls this while it binds the value.
            raise KeyboardInterrupt

    def interrupted(conn):
        count(conn)
        conn.exec_driver_sql("SELECT ?", (CtrlC(),))

    async with open_database(tmp_path) as db:
        with pytest.raises(KeyboardInterrupt), beside_engine(tmp_path) as session:
            session.run(interrupted)
        assert await db.run(count) == 1


async def test_replicas_that_start_together_migrate_once_and_take_turns(tmp_path, postgres):
    with postgres.database(empty=True) as url:
        async with AsyncExitStack() as stack:
            dbs = await asyncio.gather(
                *(stack.enter_async_context(open_database(tmp_path, url)) for _ in "abc")
            )

            async def many(db):
                return [await db.run(count) for _ in range(20)]

            values = await asyncio.gather(*map(many, dbs))
            assert sorted(sum(values, [])) == list(range(1, 61))  # noqa: RUF017
            assert (await dbs[0].run(audit_reading.verify)).seq == 60
            assert await dbs[1].run(revision_of) == REVISIONS[-1]


async def test_signals_reach_the_other_replicas_once_and_in_order(tmp_path, postgres_url):
    shared = [
        Notice("a", "é\0'"),
        Notice("a", "é\0'"),
        DraftSent(1, "k", MessageRef("C", "1")),
        StopAsked(1, 2, ""),
    ]
    sent = [PostDue(1), Notice("too long", "x" * 8000), *shared]
    async with open_database(tmp_path, postgres_url) as one, open_database(tmp_path, postgres_url) as other:
        here, there = [], []
        one.on_signal, other.on_signal = here.append, there.append
        await one.run(lambda conn: [emit(conn, signal) for signal in sent])
        await eventually(lambda: len(there) == len(shared))
        assert (here, there) == (sent, shared)


async def test_a_commit_whose_answer_is_lost_counts_once_or_is_reported_unstored(tmp_path, postgres_url):
    async with wired(postgres_url) as wire, open_database(tmp_path, wire.url) as db:
        wire.at_commit = "unanswered"
        assert await db.attempt(count) == 1
        wire.at_commit = "lost"
        with pytest.raises(StoreUnavailable):
            await db.attempt(count)
        assert await db.attempt(count) == 2
        assert [await db.changed_elsewhere() for _ in range(2)] == [True, False]


async def test_a_replica_that_freezes_with_the_lock_is_thrown_out(tmp_path, postgres_url):
    async with (
        wired(postgres_url) as wire,
        open_database(tmp_path, wire.url) as frozen,
        open_database(tmp_path, postgres_url) as other,
    ):
        wire.at_commit = "cut"
        stuck = frozen.attempt(count)
        await eventually(lambda: not wire.at_commit)
        assert await other.attempt(count) == 1
        wire.mend()
        with pytest.raises(StoreUnavailable):
            await stuck


def test_a_turn_is_refused_under_an_old_epoch_even_if_its_replica_holds_the_lease_again(
    tmp_path, postgres_url
):
    with beside_engine(tmp_path, postgres_url) as session:
        run, thread = session.run, Folder(tmp_path, session).thread()
        thread.ask(ANN, "Deploy", state=turns.State.RUNNING)

        def claim(replica):
            run(leases.beat, replica, 1, 60)
            return run(leases.claim, leases.for_turns(thread.id), replica)

        def save(lease):
            turn = replace(thread.turn, lease=lease)
            return run(turns.save, turn, turn.state, turn.checkpoint, stopped=False)

        old = claim("one")
        assert save(old) and not old.inherited and claim("other") is None
        run(leases.leave, "one")
        new = claim("one")
        with pytest.raises(LeaseLost):
            save(old)
        run(old.release)
        assert new.inherited and save(new)


async def test_a_database_that_cannot_be_used_is_named_without_its_password(tmp_path, postgres):
    async def refusal(url):
        with pytest.raises(SetupError) as raised:
            async with open_database(tmp_path, url):
                pass
        assert "hunter2" not in str(raised.value)
        return str(raised.value)

    assert "must look like postgresql://" in await refusal("")
    assert "must look like postgresql://" in await refusal("mysql://bot:hunter2@localhost/bot")
    assert "percent-encoded" in await refusal("postgresql://bot:hunter2/x@localhost/bot")
    assert '"absent" does not exist' in await refusal(postgres.url("absent").replace("@", ":hunter2@"))
    with postgres.database(empty=True) as url:
        postgres.sql("CREATE TABLE invoices ()", url)
        assert "not Threadhand's. Set database_url" in await refusal(url)
