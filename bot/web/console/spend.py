"""Spending by day, person and model. Below admin, a person sees only their own."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from math import floor, log10

from fastapi import Response

from bot.conversations.budgets import EVERYONE, SCHEDULE
from bot.conversations.remote.refusal import Refusal, Why
from bot.domain.people import Tier
from bot.domain.voice import console as words
from bot.store import spend
from bot.store.spend import DAY, Sum
from bot.web.console.guards import pages
from bot.web.console.visit import Visitor

PERIODS = (7, 30, spend.MOST_DAYS)
MOST_BARS = 10

router = pages()


@dataclass(frozen=True, slots=True)
class Bar:
    name: str
    sum: Sum
    key: str = ""
    """People choose their own names, so their key is shown too."""


def _largest(sums: Mapping[str, Sum]) -> tuple[list[tuple[str, Sum]], list[Bar]]:
    """Those that get a bar of their own, and one bar for any others."""
    ranked = sorted(sums.items(), key=lambda item: -item[1].dollars)
    rest = [total for _, total in ranked[MOST_BARS:]]
    return ranked[:MOST_BARS], [Bar(f"{len(rest):,} more", sum(rest, Sum()))] if rest else []


def _payer(payer: str, total: Sum, names: Mapping[int, str]) -> Bar:
    if payer.startswith(SCHEDULE):
        return Bar(payer.removeprefix(SCHEDULE), total, "schedule")
    return Bar(names.get(total.last_turn) or payer, total, payer)


def _axis_top(most: float) -> float:
    """A round amount that is at least `most`, and whose half is round too."""
    most = max(most, 0.02)
    unit = 10.0 ** floor(log10(most))
    return next(step * unit for step in (1, 2, 3, 4, 6, 8, 10) if step * unit >= most)


def _date(day: int) -> date:
    return datetime.fromtimestamp(day * DAY, UTC).date()


@router.get("/spend")
async def charts(visit: Visitor, days: int = 30) -> Response:
    if days not in PERIODS:
        raise Refusal(Why.INVALID, words.one_of("days", PERIODS))
    services, speaker, db = visit.services, visit.desk.speaker, visit.services.db
    payer = None if speaker.tier >= Tier.ADMIN else services.policy.identity(speaker.person)
    today = int(services.now() // DAY)
    period = range(today - days + 1, today + 1)
    recent: list[spend.Part] = []
    for day in await db.attempt(spend.unsummed, period):
        recent += await db.attempt(spend.sum_day, day, today)  # One at a time, so that turns get in between.
    report = await db.attempt(spend.report, period, payer, recent)
    (payers, other_payers), (models, other_models) = _largest(report.payers), _largest(report.models)
    names = await db.attempt(spend.names, [total.last_turn for _, total in payers])
    by_day = {_date(day): report.days.get(day, Sum()) for day in period}
    return visit.page(
        "spend.html",
        periods=PERIODS,
        everyone=payer is None,
        budget=services.budgets.of(payer or EVERYONE, speaker.tier, services.settings),
        total=sum(by_day.values(), Sum()),
        days=by_day,
        top=_axis_top(max(total.dollars for total in by_day.values())),
        payers=[*(_payer(key, total, names) for key, total in payers), *other_payers],
        models=[*(Bar(name or "No model call", total) for name, total in models), *other_models],
    )
