"""What all pages share: who is asking, the guards against other sites, and errors as pages."""

import hmac
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlsplit

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from bot.conversations.remote.desk import Desk
from bot.conversations.remote.refusal import Refusal, Why
from bot.conversations.services import Services
from bot.domain.people import Tier
from bot.domain.text import storable
from bot.domain.voice import console as words
from bot.store import console
from bot.store.database import StoreUnavailable
from bot.web import limits
from bot.web.console.rendering import render

PREFIX = "/console"
COOKIE = "threadhand_session"
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Robots-Tag": "noindex",
}


def services_of(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


def public_url(request: Request) -> str:
    http = services_of(request).settings.http
    assert http, "the server runs only with [http], which a reload leaves alone"
    return http.url


def root_of(request: Request) -> str:
    """A proxy may serve it under a path of its own."""
    return urlsplit(public_url(request)).path + PREFIX


def by_script(request: Request) -> bool:
    """It wants fragments, which take the places of the elements with their ids."""
    return "x-fragments" in request.headers


def public_page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(render(template, root=root_of(request), visit=None, **values), status)


def secret_of(request: Request) -> str:
    return request.cookies.get(COOKIE, "")


def _csrf(request: Request) -> str:
    return hmac.digest(secret_of(request).encode(), b"csrf", "sha256").hex()


def check_csrf(request: Request, form: Mapping[str, str]) -> None:
    if not (
        secret_of(request) and hmac.compare_digest(form.get("csrf", "").encode(), _csrf(request).encode())
    ):
        raise Refusal(Why.FORBIDDEN, words.STALE_FORM)


async def _session(request: Request) -> console.Session | None:
    services = services_of(request)
    return await services.db.attempt(console.session, secret_of(request), services.now())


@dataclass(frozen=True, slots=True)
class Visit:
    request: Request
    desk: Desk
    """For all that they do. A look gives no right to act."""
    looking_since: float | None

    @staticmethod
    async def of(request: Request, session: console.Session | None) -> "Visit":
        if not session:
            raise Refusal(Why.FORBIDDEN, words.SIGNED_OUT)
        desk = await Desk.of(services_of(request), session.person)
        return Visit(request, desk, session.looking_since if desk.speaker.tier is Tier.OWNER else None)

    async def again(self) -> "Visit":
        """For a stream, during which the session, the tier or a look may end."""
        return await Visit.of(self.request, await _session(self.request))

    @property
    def secret(self) -> str:
        return secret_of(self.request)

    @property
    def services(self) -> Services:
        return self.desk.services

    @property
    def reader(self) -> Desk:
        """For reading alone."""
        return replace(self.desk, overseeing=bool(self.looking_since))

    @property
    def looking_until(self) -> float | None:
        return self.looking_since and self.looking_since + console.LOOK_SECONDS

    @property
    def csrf(self) -> str:
        return _csrf(self.request)

    def require(self, tier: Tier) -> None:
        if self.desk.speaker.tier < tier:
            raise Refusal(Why.FORBIDDEN, words.takes(tier))

    def html(self, template: str, **values: Any) -> str:
        return render(template, root=root_of(self.request), visit=self, **values)

    def page(self, template: str, **values: Any) -> HTMLResponse:
        return HTMLResponse(self.html(template, **values))

    def go(self, path: str) -> Response:
        to = root_of(self.request) + path
        return Response(None, 204, {"Location": to}) if by_script(self.request) else RedirectResponse(to, 303)

    def done(self, path: str, told: str = "", fragments: str = "") -> Response:
        """Of a form on the page at `path`. `told` is Markdown."""
        if by_script(self.request):
            return HTMLResponse(fragments + self.html("parts/notice.html", told=told))
        return self.page("told.html", told=told, path=path) if told else self.go(path)


async def _form(request: Request) -> Mapping[str, str]:
    fields = parse_qsl((await request.body()).decode(errors="replace"))
    return {name: storable(value).replace("\r\n", "\n") for name, value in fields}


Form = Annotated[Mapping[str, str], Depends(_form)]


def typed(form: Mapping[str, str], name: str, longest: int, *, needed: bool = True) -> str:
    text = form.get(name, "").strip()
    if len(text) > longest or (needed and not text):
        raise Refusal(Why.INVALID, words.too_long(name, longest) if text else words.empty(name))
    return text


async def _visit(request: Request, form: Form) -> Visit:
    session = await _session(request)
    limits.count(request, session.person if session else None)
    if not session:
        raise HTTPException(401, words.SIGNED_OUT)
    if request.method == "POST":
        check_csrf(request, form)
    visit = request.state.visit = await Visit.of(request, session)
    return visit


Visitor = Annotated[Visit, Depends(_visit)]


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
