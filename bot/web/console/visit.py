"""Who is asking for a page, what they have typed, and the ways to answer them."""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlsplit

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from sqlalchemy import Connection
from starlette.exceptions import HTTPException

from bot.conversations.remote.desk import Desk
from bot.conversations.remote.refusal import Refusal, Why
from bot.conversations.services import Services
from bot.domain.people import Tier
from bot.domain.text import storable
from bot.domain.voice import console as words
from bot.store import console, web
from bot.web import limits
from bot.web.console.rendering import render

PREFIX = "/console"
COOKIE = "threadhand_session"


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


_SignedIn = tuple[console.Session, str]
"""With the person's place."""


async def _signed_in(request: Request) -> _SignedIn | None:
    services, secret = services_of(request), secret_of(request)

    def read(conn: Connection, now: float) -> _SignedIn | None:
        session = console.session(conn, secret, now)
        return (session, web.place_of(conn, session.person)) if session else None

    return await services.db.attempt(read, services.now())


@dataclass(frozen=True, slots=True)
class Visit:
    request: Request
    desk: Desk
    """For all that they do. A look gives no right to act."""
    looking_since: float | None

    @staticmethod
    async def of(request: Request, session: console.Session, place: str) -> "Visit":
        desk = await Desk.of(services_of(request), session.person, place)
        return Visit(request, desk, session.looking_since if desk.speaker.tier is Tier.OWNER else None)

    async def again(self) -> "Visit":
        """For a stream, during which the session, the tier or a look may end."""
        if not (signed_in := await _signed_in(self.request)):
            raise Refusal(Why.FORBIDDEN, words.SIGNED_OUT)
        return await Visit.of(self.request, *signed_in)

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


async def _visit(request: Request) -> Visit:
    if not (signed_in := await _signed_in(request)):
        limits.count(request)
        raise HTTPException(401, words.SIGNED_OUT)
    session, place = signed_in
    limits.count(request, session.person)
    if request.method == "POST":
        check_csrf(request, await _form(request))
    visit = request.state.visit = await Visit.of(request, session, place)
    return visit


Visitor = Annotated[Visit, Depends(_visit)]
