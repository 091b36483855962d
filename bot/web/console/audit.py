"""Searching the audit trail. An entry is as private as its conversation."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from typing import Annotated, Any

from fastapi import Query, Response
from pydantic import BaseModel, Field, model_validator
from sqlalchemy import Row

from bot.conversations.remote.desk import Desk
from bot.domain.people import Tier
from bot.domain.text import storable
from bot.store import audit, browsing, overview
from bot.store.audit import Kind
from bot.store.audit_reading import Filter
from bot.store.spend import DAY
from bot.web.console.guards import pages
from bot.web.console.visit import Visitor
from bot.web.shapes import LARGEST_ID

PER_PAGE = 50
SPAN, ROWS_AT_ONCE, MOST_STEPS = 20_000, 100, 5
"""One step reads that many rows from that span of entries, which bounds how long a search holds the store."""
_OF_THE_BOT = (Kind.PAUSED, Kind.RESUMED, Kind.RELOADED, Kind.ERASED, Kind.LOOKED)
_OWN_DOING = (Kind.VOTED, Kind.APPROVED, Kind.DENIED, Kind.LOOKED)

router = pages()


class Search(BaseModel):
    person: str = Field("", max_length=100)
    tool: str = Field("", max_length=100)
    kind: Kind | None = None
    conversation: int | None = Field(None, ge=1, le=LARGEST_ID)
    since: date | None = None
    until: date | None = None
    before: int | None = Field(None, ge=1, le=LARGEST_ID)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, fields: dict[str, Any]) -> dict[str, Any]:
        given = {name: storable(value).strip() for name, value in fields.items() if isinstance(value, str)}
        return {name: text for name, text in given.items() if text}

    def filter(self) -> Filter:
        def start(day: date) -> float:
            return datetime.combine(day, time(), UTC).timestamp()

        exact = self.model_dump(include={"person", "tool", "kind", "conversation"}, exclude_defaults=True)
        return Filter(
            **{name: [value] for name, value in exact.items()},
            since=start(self.since) if self.since else None,
            until=start(self.until) + DAY if self.until else None,
        )


async def _readable(desk: Desk, rows: Sequence[Row[Any]], places: dict[str, bool]) -> list[Row[Any]]:
    """`places` is what has been looked up so far. The platform is not asked about other people's DMs."""
    db, ids = desk.services.db, {row.conversation for row in rows} - {None}
    dms = await db.attempt(overview.others_dms, ids, desk.person) if ids else set()
    new = {row.place for row in rows if row.place and row.conversation not in dms} - places.keys()
    places |= zip(new, await asyncio.gather(*map(desk.can_read, new)), strict=True)
    if ids := {row.conversation for row in rows if places.get(row.place)}:
        ids -= await db.attempt(browsing.above, ids, desk.speaker.tier)

    def may_see(row: Row[Any]) -> bool:
        if row.conversation is None:
            return bool(row.person == desk.person or row.kind in _OF_THE_BOT)
        return row.conversation in ids or (row.person == desk.person and row.kind in _OWN_DOING)

    return list(filter(may_see, rows))


async def _search(desk: Desk, search: Search) -> tuple[list[Row[Any]], int | None]:
    """The entries, and where to go on if there may be more."""
    db, wanted = desk.services.db, search.filter()
    end = await db.attempt(overview.audit_end)
    before, places = min(search.before or end, end), dict[str, bool]()
    found: list[Row[Any]] = []
    for _ in range(MOST_STEPS):
        # One conversation's entries have an index, so any span of them is cheap.
        among = range(1 if search.conversation else max(1, before - SPAN), before)
        rows = await db.attempt(overview.audit_entries, wanted, among, ROWS_AT_ONCE)
        found += rows if desk.overseeing else await _readable(desk, rows, places)
        if len(found) > PER_PAGE:
            return found[:PER_PAGE], found[PER_PAGE - 1].seq
        before = rows[-1].seq if len(rows) == ROWS_AT_ONCE else among.start
        if before == 1:
            return found, None
    return found, before


@router.get("/audit")
async def entries(visit: Visitor, search: Annotated[Search, Query()]) -> Response:
    visit.require(Tier.ADMIN)
    rows, before = await _search(visit.reader, search)
    contents = {row.seq: audit.load(row.content) for row in rows if row.content}
    names = await visit.services.db.attempt(overview.names, {row.conversation for row in rows} - {None})
    return visit.page(
        "audit.html",
        search=search,
        kinds=list(Kind),
        rows=rows,
        contents=contents,
        names=names | {row.person: name for row in rows if (name := contents.get(row.seq, {}).get("name"))},
        further=before and search.model_dump(mode="json", exclude_defaults=True) | {"before": before},
    )
