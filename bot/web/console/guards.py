"""What is put round every page: the guards against other sites, and errors as pages."""

from collections.abc import Callable, Coroutine, Mapping
from typing import Any
from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from bot.conversations.remote.refusal import Refusal
from bot.domain.voice import console as words
from bot.store.database import StoreUnavailable
from bot.web.console.rendering import render
from bot.web.console.visit import PREFIX, by_script, public_url, root_of

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Robots-Tag": "noindex",
}


def _from_elsewhere(request: Request) -> bool:
    """Browsers send `Sec-Fetch-Site` only to secure origins, and `Origin` with every POST."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        return site != "same-origin"
    ours = (headers.get("host"), urlsplit(public_url(request)).netloc)
    return "origin" in headers and headers["origin"].partition("://")[2] not in ours


def _problem(request: Request, status: int, text: str, headers: Mapping[str, str] | None = None) -> Response:
    template = "parts/problem.html" if by_script(request) else "problem.html"
    visit = getattr(request.state, "visit", None)
    return HTMLResponse(
        render(template, root=root_of(request), visit=visit, status=status, text=text), status, headers
    )


class _Page(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            if request.method == "POST" and _from_elsewhere(request):
                return _problem(request, 403, words.FROM_ELSEWHERE)
            try:
                return await handle(request)
            except Refusal as refusal:
                return _problem(request, refusal.why, str(refusal))
            except HTTPException as error:
                return _problem(request, error.status_code, error.detail, error.headers)
            except RequestValidationError as error:
                mistake = error.errors()[0]
                return _problem(request, 422, f"{mistake['loc'][-1]}: {mistake['msg']}.")
            except StoreUnavailable:
                return _problem(request, 503, words.NO_DATABASE)

        async def guarded(request: Request) -> Response:
            response = await answer(request)
            for name, value in HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return guarded


def pages() -> APIRouter:
    return APIRouter(prefix=PREFIX, route_class=_Page)
