"""Who may write for a turn, send to a thread, or hold a gateway.

A lease lasts as long as its replica's row, which the others delete once it has been silent for too long.
Each claim has a new epoch, so a holder that was replaced is refused even if it has come back since.
"""

from dataclasses import dataclass

from sqlalchemy import Connection, Double, bindparam, cast, extract, func, select
from sqlalchemy.dialects.postgresql import insert

from bot.store.session import LeaseLost
from bot.store.signals import PostDue
from bot.store.tables import leases as table
from bot.store.tables import replicas

c, r = table.c, replicas.c
NOW = cast(extract("epoch", func.clock_timestamp()), Double)
_HOLDER = select(c.epoch, c.replica).where(c.key == bindparam("key"))
_THIS = (c.epoch == bindparam("epoch"), c.replica.is_not(None))
_HELD = select(c.epoch).where(*_THIS)
_RELEASE = table.delete().where(*_THIS)
_DROP = table.delete().where(c.epoch == bindparam("epoch"))
_CLAIM = (
    table.insert()
    .from_select(
        ["key", "replica"], select(bindparam("key_", type_=c.key.type), r.id).where(r.id == bindparam("id_"))
    )
    .returning(c.epoch)
)


@dataclass(frozen=True, slots=True)
class Lease:
    epoch: int
    inherited: bool
    """Whether the last holder left without finishing."""

    def is_held(self, conn: Connection) -> bool:
        return conn.scalar(_HELD, {"epoch": self.epoch}) is not None

    def check(self, conn: Connection) -> None:
        if not self.is_held(conn):
            raise LeaseLost

    def release(self, conn: Connection) -> None:
        conn.execute(_RELEASE, {"epoch": self.epoch})

    def abandon(self, conn: Connection) -> None:
        """The next holder inherits it, as from a replica that has lapsed."""
        conn.execute(table.update().where(c.epoch == self.epoch).values(replica=None))


def for_turns(conversation: int) -> str:
    return f"turns {conversation}"


def for_posts(lane: PostDue) -> str:
    return f"posts {lane.conversation} {lane.recipient}"


def is_elsewhere(conn: Connection, key: str, replica: str) -> bool:
    holder = conn.execute(_HOLDER, {"key": key}).first()
    return bool(holder and holder.replica not in (None, replica))


def claim(conn: Connection, key: str, replica: str) -> Lease | None:
    """None if another holds it, or this one has lapsed and not yet reported back."""
    if before := conn.execute(_HOLDER, {"key": key}).first():
        if before.replica not in (None, replica) or not conn.scalar(select(r.id).where(r.id == replica)):
            return None
        conn.execute(_DROP, {"epoch": before.epoch})
    epoch = conn.scalar(_CLAIM, {"key_": key, "id_": replica})
    return Lease(epoch, inherited=before is not None) if epoch else None


def beat(conn: Connection, replica: str, every: float, lease_seconds: float) -> tuple[int, list[str]]:
    """Report this replica alive. Returns how many are, and those that have just lapsed."""
    now, latest = conn.execute(select(NOW, func.max(r.seen_at))).one()
    # Time in which nobody could report, as while the database restarted, counts against nobody.
    if latest is not None and now - latest > 2 * every:
        conn.execute(replicas.update().values(seen_at=r.seen_at + (now - latest - every)))
    seen = {"seen_at": now}
    conn.execute(
        insert(replicas).values(id=replica, **seen).on_conflict_do_update(index_elements=[r.id], set_=seen)
    )
    lapsed = list(conn.scalars(replicas.delete().where(r.seen_at < now - lease_seconds).returning(r.id)))
    return alive(conn), lapsed


def alive(conn: Connection) -> int:
    return conn.execute(select(func.count()).select_from(replicas)).scalar_one()


def leave(conn: Connection, replica: str) -> None:
    conn.execute(replicas.delete().where(r.id == replica))


def held(conn: Connection) -> dict[str, tuple[str, int]]:
    """The replica and the epoch, by key."""
    rows = conn.execute(select(c.key, c.replica, c.epoch).where(c.replica.is_not(None)))
    return {key: (replica, epoch) for key, replica, epoch in rows}
