"""Full-text search: FTS5 on SQLite, and a GIN index on PostgreSQL.

The databases' own ranking reads every match, which for a common word is most of the table. Here each word
brings only its latest matches, and how far back those reach says how rare it is.
"""

import math
from collections import Counter
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, bindparam, column, func, select, table, text, true

from bot.domain.memory import Memory, View
from bot.store import tables
from bot.store.memory import entries, terms
from bot.store.memory.entries import c

MOST_WORDS = 24
_MATCHES_OF_A_WORD = 100
_CANDIDATES = 2 * _MATCHES_OF_A_WORD
_PAGES_AT_ONCE = 200
_FTS = table("memory_index", column("rowid"), column("memory_index"))
_MATCHES = {
    "sqlite": select(c.id)
    .join_from(_FTS, tables.memories, _FTS.c.rowid == c.id)
    .where(_FTS.c.memory_index.match(bindparam("query")))
    .order_by(_FTS.c.rowid.desc()),
    "postgresql": select(c.id)
    .where(text("array_to_tsvector(string_to_array(terms, ' ')) @@ CAST(:query AS tsquery)"))
    .order_by(c.id.desc()),
}
_OPERATORS = {"sqlite": (" AND ", " OR "), "postgresql": (" & ", " | ")}
_ANY = true()


def search(
    conn: Connection, view: View, words: Sequence[str], most: int, which: ColumnElement[bool] = _ANY
) -> list[Memory]:
    """The best first, and none that matches much worse than that. `words` are those of `terms.words`."""
    allowed = entries.visible(view) & which
    statement = _MATCHES[conn.dialect.name].where(allowed).limit(_MATCHES_OF_A_WORD)
    both, either = _OPERATORS[conn.dialect.name]
    spelt = {word: [terms.term(scope, word) for scope in view.scopes] for word in words[:MOST_WORDS]}

    def with_all(*wanted: str) -> Sequence[int]:
        query = both.join(f"({either.join(spelt[word])})" for word in wanted)
        return conn.scalars(statement, {"query": query}).all()

    found = {word: ids for word in spelt if (ids := with_all(word))}
    if not found:
        return []
    newest = conn.execute(select(func.max(c.id))).scalar_one()
    weights = {word: _rarity(ids, newest) for word, ids in found.items()}
    # An older entry can be the best by holding several common words: the two rarest, the three rarest...
    common = sorted((w for w in found if len(found[w]) == _MATCHES_OF_A_WORD), key=lambda w: -weights[w])
    known = {word: set(ids) for word, ids in found.items()}
    for size in range(2, len(common) + 1):
        together = with_all(*common[:size])
        for word in common[:size]:
            known[word].update(together)
        if len(together) < _MATCHES_OF_A_WORD:
            break
    rough: Counter[int] = Counter()
    for word, holders in known.items():
        rough.update(dict.fromkeys(holders, round(1000 * weights[word])))
    candidates = sorted(rough, key=lambda id: (-rough[id], -id))[:_CANDIDATES]

    rows = conn.execute(select(*entries.COLUMNS, c.terms).where(c.id.in_(candidates))).all()
    score = {
        row.id: sum(weights[w] for w in found if any(term in row.terms for term in spelt[w])) for row in rows
    }
    best = sorted(rows, key=lambda row: (-score[row.id], -row.id))[:most]
    return [entries.load(row) for row in best if score[row.id] >= score[best[0].id] / 3]


def _rarity(ids: Sequence[int], newest: int) -> float:
    among = newest - ids[-1] + 1 if len(ids) == _MATCHES_OF_A_WORD else newest
    return math.log(1 + among / len(ids))


def sweep(conn: Connection) -> bool:
    """FTS5 keeps a deleted row's digests until it merges their pages. True if more may be left."""
    if conn.dialect.name != "sqlite":
        return False
    changes = select(func.total_changes())
    before = conn.execute(changes).scalar_one()
    merge = text("INSERT INTO memory_index (memory_index, rank) VALUES ('merge', :pages)")
    conn.execute(merge, {"pages": -_PAGES_AT_ONCE})
    return bool(conn.execute(changes).scalar_one() - before > 1)
