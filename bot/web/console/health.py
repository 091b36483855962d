"""Connections and load, as the process that serves the page has them."""

from importlib.metadata import version

from fastapi import Response

from bot.domain.people import Tier
from bot.store import vitals
from bot.web.console.guards import pages
from bot.web.console.visit import Visitor

VERSION = version("threadhand")

router = pages()


@router.get("/health")
async def health(visit: Visitor) -> Response:
    visit.require(Tier.ADMIN)
    services, connections = visit.services, visit.services.connections
    return visit.page(
        "health.html",
        platforms={
            name: None if name in connections.online else "Not connected." for name in connections.channels
        },
        parts={name: problem() for name, problem in sorted(services.health.items())},
        backlog=await services.db.attempt(vitals.backlog),
        paused=services.budgets.paused,
        database="PostgreSQL" if services.db.shared else "SQLite",
        model=services.settings.model.name,
        version=VERSION,
    )
