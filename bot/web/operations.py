"""`/healthz`, `/readyz` and `/metrics`. None needs the database in order to answer."""

import asyncio
import logging
from contextlib import suppress
from hmac import compare_digest

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from bot.conversations.services import Services
from bot.features.telemetry.metrics import metrics_of
from bot.store import vitals
from bot.store.database import StoreUnavailable
from bot.store.vitals import Backlog

log = logging.getLogger(__name__)

TOKEN = "THREADHAND_METRICS_TOKEN"
NO_TOKEN = f"Set {TOKEN} for the server, and send it as `Authorization: Bearer TOKEN`."
FRESH_SECONDS = 1
PATIENCE_SECONDS = 3
_LOOPBACK = ("127.0.0.1", "::1")
_NO_CACHE = {"Cache-Control": "no-store"}


class _Probe:
    """Callers share one transaction, so that however many ask, the database is asked once a second."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._latest: asyncio.Task[Backlog | None] | None = None
        self._began = 0.0

    async def backlog(self) -> Backlog | None:
        """None if the database cannot be written, or does not answer."""
        now = self._services.now()
        if not self._latest or (self._latest.done() and abs(now - self._began) >= FRESH_SECONDS):
            self._latest, self._began = asyncio.create_task(self._ask(now), name="readiness"), now
        with suppress(TimeoutError):
            return await asyncio.wait_for(asyncio.shield(self._latest), self._began + PATIENCE_SECONDS - now)
        return None

    async def _ask(self, now: float) -> Backlog | None:
        try:
            return await self._services.db.attempt(vitals.probe, now)
        except StoreUnavailable as error:
            log.warning("Not ready, as the database cannot be written (%s).", error)
            return None


def _parts(services: Services, backlog: Backlog | None) -> dict[str, bool]:
    connections = services.connections
    return {"database": backlog is not None} | {p: p in connections.online for p in connections.channels}


def _may_read_metrics(services: Services, request: Request) -> bool:
    """Not by an API token, which would let a scraper act as its person."""
    if token := services.env.get(TOKEN, "").strip():
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        return scheme.lower() == "bearer" and compare_digest(given.encode("latin-1"), token.encode())
    # Behind a proxy on the same machine, everyone seems to be local.
    public = services.settings.http and services.settings.http.public_url
    proxied = "X-Forwarded-For" in request.headers or "Forwarded" in request.headers
    return bool(request.client and request.client.host in _LOOPBACK and not (public or proxied))


def router(services: Services) -> APIRouter:
    routes, probe, metrics = APIRouter(include_in_schema=False), _Probe(services), metrics_of(services)

    @routes.api_route("/healthz", methods=["GET", "HEAD"])
    async def alive() -> Response:
        return JSONResponse({"alive": True}, headers=_NO_CACHE)

    @routes.api_route("/readyz", methods=["GET", "HEAD"])
    async def readiness() -> Response:
        up, draining = _parts(services, await probe.backlog()), services.connections.draining
        ready = all(up.values()) and not draining
        return JSONResponse(
            {"ready": ready, "draining": draining, "up": up}, 200 if ready else 503, _NO_CACHE
        )

    @routes.get("/metrics")
    async def scrape(request: Request) -> Response:
        if not _may_read_metrics(services, request):
            raise HTTPException(401, NO_TOKEN, {"WWW-Authenticate": "Bearer"})
        backlog = await probe.backlog()
        text = metrics.render(_parts(services, backlog), backlog)
        return Response(text, headers=_NO_CACHE, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return routes
