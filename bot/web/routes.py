"""Every route, and what is true of them all."""

from collections import Counter
from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse, Response
from starlette.requests import ClientDisconnect

from bot.config.http import HttpSettings
from bot.conversations.remote.refusal import Refusal
from bot.conversations.services import Services
from bot.store.database import StoreUnavailable
from bot.web import api, console, limits, operations, sign_in, webhooks

MOST_MISTAKES = 5


def build(services: Services, settings: HttpSettings) -> FastAPI:
    app = FastAPI(
        title="Threadhand",
        version=version("threadhand"),
        openapi_url="/v1/openapi.json",
        docs_url=None,  # These two load scripts from a CDN.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # A URL may hold a one-time link.
        exception_handlers={
            Refusal: _refused,
            RequestValidationError: _invalid,
            StoreUnavailable: _unavailable,
            ClientDisconnect: _gone,
        },
    )
    app.add_middleware(limits.BodyLimit, settings.body_bytes)
    app.state.services, app.state.open_requests = services, Counter()
    app.state.rate_limit = limits.RateLimit(settings.requests_per_minute, services.now)
    app.include_router(api.router())  # These two count each request for its person.
    app.include_router(console.router())
    app.include_router(operations.router(services))
    app.include_router(webhooks.router(services), dependencies=[limits.BY_ADDRESS])
    app.include_router(sign_in.router(services), dependencies=[limits.BY_ADDRESS])
    app.add_route("/", _home, include_in_schema=False)
    return app


async def _home(_request: Request) -> Response:
    return RedirectResponse("console")  # Relative, as a proxy may serve all this under a path.


async def _gone(_request: Request, _error: ClientDisconnect) -> Response:
    return Response(status_code=400)


async def _refused(_request: Request, refusal: Refusal) -> JSONResponse:
    return JSONResponse({"detail": str(refusal)}, refusal.why)


async def _invalid(_request: Request, error: RequestValidationError) -> JSONResponse:
    """Like every other error, one sentence under `detail`. It repeats no value."""
    if isinstance(error.body, bytes):
        return JSONResponse({"detail": "Send the body as JSON, with `Content-Type: application/json`."}, 415)
    mistakes = (f"{'.'.join(map(str, e['loc']))[:100]}: {e['msg']}" for e in error.errors()[:MOST_MISTAKES])
    return JSONResponse({"detail": "; ".join(mistakes).encode(errors="replace").decode()}, 422)


async def _unavailable(_request: Request, _error: StoreUnavailable) -> JSONResponse:
    detail = "The database cannot be used just now, and nothing was stored. Try again."
    return JSONResponse({"detail": detail}, 503, {"Retry-After": "5"})
