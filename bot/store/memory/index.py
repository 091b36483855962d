"""Full-text search: FTS5 on SQLite, and a GIN index on PostgreSQL.

The databases' own ranking reads every match, which for a common word is most of the table. Here each word
brings only its latest matches, and how far back those reach says how rare it is.
"""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Connection,
    Text,
    and_,
    any_,
    bindparam,
    column,
    func,
    literal_column,
    select,
    table,
    text,
    true,
    union_all,
)

from bot.domain.memory import Memory, View
from bot.domain.people import Trust
from bot.store import tables
from bot.store.memory import entries, terms
from bot.store.memory.entries import c
from bot.store.prepared import Prepared
from bot.store.tables.base import Id

_MOST_WORDS = 24
_MATCHES_OF_A_WORD = 100
_CANDIDATES = 2 * _MATCHES_OF_A_WORD
_PAGES_AT_ONCE = 200
_FTS = table("memory_index", column("rowid"), column("memory_index"))
_BLOCK = 1024
_VECTOR = literal_column(f"array_to_tsvector(string_to_array(terms, ' ') || (id / {_BLOCK})::text)", Text)
"""As the GIN index is written. It also holds each row's block of ids, as it cannot give the latest first."""
_SPANS = (2, 8)
"""How many blocks back each span reaches. One more takes the rest."""
_NEWEST = Prepared(select(func.max(c.id)))
_SCORED = select(*entries.COLUMNS, c.terms)
_LISTED_IN_JSON = Prepared(
    _SCORED.where(c.id.in_(select(column("value")).select_from(func.json_each(bindparam("ids")))))
)
_LISTED_IN_ARRAY = Prepared(_SCORED.where(c.id == any_(bindparam("ids", type_=ARRAY(Id)))))

Query = Sequence[Sequence[str]]
"""A match holds a term of each group."""


def _allowed(scopes: int) -> ColumnElement[bool]:
    return and_(
        c.scope.in_([bindparam(f"scope{n}") for n in range(scopes)]),
        c.audience <= bindparam("clearance"),
        c.trust >= bindparam("least"),
        c.conversation.is_distinct_from(bindparam("in_sight")) | (c.seq < bindparam("from_seq")),
    )


@lru_cache(maxsize=32)
def _fts5(scopes: int) -> Prepared:
    return Prepared(
        select(c.id)
        .join_from(_FTS, tables.memories, _FTS.c.rowid == c.id)
        .where(_FTS.c.memory_index.match(bindparam("query")), _allowed(scopes))
        .order_by(_FTS.c.rowid.desc())
        .limit(_MATCHES_OF_A_WORD)
    )


@lru_cache(maxsize=32)
def _gin(scopes: int, last_block: int) -> Prepared:
    """Ever longer spans of ids, of which the server reads only as many as it needs.

    All queries share one statement, since planning and a round trip cost more than a look-up.
    """
    id = c.id + 0  # Or a plan may walk the table by its key, even for a rare word.
    asked = (
        func.unnest(bindparam("queries", type_=ARRAY(Text)))
        .table_valued("query", with_ordinality="n")
        .render_derived()
    )
    end, allowed = last_block + 1, _allowed(scopes)
    edges = [max(0, end - blocks) for blocks in _SPANS]
    parts = []
    for span in (*filter(None, (range(low, high) for high, low in pairwise([end, *edges]))), None):
        blocks = f" & ({' | '.join(map(str, span))})" if span else ""
        query = asked.c.query.concat(blocks).self_group().op("::", precedence=100)(text("tsquery"))
        within = true() if span else id < edges[-1] * _BLOCK
        part = select(c.id).where(_VECTOR.bool_op("@@")(query), within, allowed).correlate(asked)
        parts.append(part.order_by(id.desc()))
    latest = func.array(union_all(*parts).limit(_MATCHES_OF_A_WORD).scalar_subquery())
    return Prepared(select(latest).select_from(asked).order_by(asked.c.n))


def _query(groups: Query, both: str, either: str) -> str:
    return f" {both} ".join(f"({f' {either} '.join(group)})" for group in groups)


def search(
    conn: Connection,
    view: View,
    words: Sequence[str],
    most: int,
    least: Trust = Trust.UNTRUSTED,
    in_sight: tuple[int, int] = (0, 0),
) -> list[Memory]:
    """The best first, and none that matches much worse than that. `words` are those of `terms.words`.

    `in_sight` is a conversation, and the log entry from which on its passages are left out.
    """
    newest, scopes = _NEWEST.rows(conn, {})[0][0] or 0, len(view.scopes)
    allowed: dict[str, object] = {f"scope{n}": scope for n, scope in enumerate(view.scopes)}
    allowed |= {"clearance": view.clearance, "least": least, "in_sight": in_sight[0], "from_seq": in_sight[1]}

    def matches(queries: Sequence[Query]) -> list[Sequence[int]]:
        """For each query, the ids of its latest matches."""
        if conn.dialect.name == "sqlite":
            found = (_fts5(scopes).rows(conn, allowed | {"query": _query(q, "AND", "OR")}) for q in queries)
            return [[id for (id,) in rows] for rows in found]
        asked = allowed | {"queries": [_query(q, "&", "|") for q in queries]}
        return [ids for (ids,) in _gin(scopes, newest // _BLOCK).rows(conn, asked)]

    spelt = {word: [terms.term(scope, word) for scope in view.scopes] for word in words[:_MOST_WORDS]}

    def with_all(*wanted: str) -> Sequence[int]:
        return matches([[spelt[word] for word in wanted]])[0]

    each = zip(spelt, matches([[group] for group in spelt.values()]), strict=True)
    if not (found := {word: ids for word, ids in each if ids}):
        return []
    weights = {word: _rarity(ids, newest) for word, ids in found.items()}
    # A word and its root mostly have the same matches, and then one of them can stand for both.
    distinct = {tuple(ids): word for word, ids in found.items()}
    candidates = _candidates({word: ids for ids, word in distinct.items()}, weights, with_all)
    return _best(conn, candidates, {term: weights[word] for word in found for term in spelt[word]}, most)


def _candidates(
    found: Mapping[str, Sequence[int]], weights: Mapping[str, float], with_all: Callable[..., Sequence[int]]
) -> list[int]:
    """An older entry can be the best by holding several common words: the two rarest, the three rarest..."""
    common = sorted((w for w in found if len(found[w]) == _MATCHES_OF_A_WORD), key=lambda w: -weights[w])
    holders = {word: set(ids) for word, ids in found.items()}
    for size in range(2, len(common) + 1):
        together = with_all(*common[:size])
        for word in common[:size]:
            holders[word].update(together)
        if len(together) < _MATCHES_OF_A_WORD:
            break
    score: dict[int, float] = defaultdict(float)
    for word, ids in holders.items():
        for id in ids:
            score[id] += weights[word]
    return sorted(sorted(score, reverse=True), key=score.__getitem__, reverse=True)[:_CANDIDATES]


def _best(conn: Connection, among: Sequence[int], weights: Mapping[str, float], most: int) -> list[Memory]:
    """By the weights of all the terms that each holds, and then the newer."""
    if conn.dialect.name == "sqlite":
        rows = _LISTED_IN_JSON.rows(conn, {"ids": json.dumps(among)})
    else:
        rows = _LISTED_IN_ARRAY.rows(conn, {"ids": among})
    scored = [
        (math.fsum(map(weights.__getitem__, weights.keys() & held.split())), id, (*fields, id))
        for *fields, id, held in rows
    ]
    best = sorted(scored, reverse=True)[:most]
    return [entries.load(row) for score, _, row in best if score >= best[0][0] / 3]


def _rarity(ids: Sequence[int], newest: int) -> float:
    among = newest - min(ids) + 1 if len(ids) == _MATCHES_OF_A_WORD else newest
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
