"""Signing in and out, an owner's look, and the files that every page loads."""

from hashlib import sha256
from importlib.resources import files

from fastapi import HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from bot.conversations.remote.refusal import Refusal, Why
from bot.domain.people import Tier
from bot.domain.voice import console as words
from bot.domain.voice.remote import missing
from bot.store import console
from bot.web import limits
from bot.web.console import visit as visits
from bot.web.console.guards import pages
from bot.web.console.rendering import TEMPLATES
from bot.web.console.visit import COOKIE, Form, Visitor, typed

LONGEST_REASON = 200
_TYPES = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}
_STATIC = {name: (files("bot.web.console") / "static" / name).read_bytes() for name in _TYPES}
TEMPLATES.globals |= {
    "edition": sha256(b"".join(_STATIC.values())).hexdigest()[:12],
    "look_minutes": console.LOOK_SECONDS // 60,
    "LONGEST_REASON": LONGEST_REASON,
}

router = pages()


@router.get("/static/{name}")
async def static(name: str) -> Response:
    """Pages ask for it by its edition, so a browser may keep it."""
    if name not in _STATIC:
        raise Refusal(Why.MISSING, missing("file"))
    return Response(_STATIC[name], media_type=_TYPES[name], headers={"Cache-Control": "max-age=604800"})


@router.get("/sign-in/{link}", dependencies=[limits.BY_ADDRESS])
async def invitation(request: Request, link: str) -> Response:
    """It changes nothing, since previews and scanners open links too."""
    services = visits.services_of(request)
    if not (person := await services.db.attempt(console.invited, link, services.now())):
        raise HTTPException(401, words.LINK_SPENT)
    return visits.public_page(request, "sign_in.html", person=person)


@router.post("/sign-in/{link}", dependencies=[limits.BY_ADDRESS])
async def sign_in(request: Request, link: str) -> Response:
    services, root = visits.services_of(request), visits.root_of(request)
    if not (secret := await services.db.attempt(console.sign_in, link, services.now())):
        raise HTTPException(401, words.LINK_SPENT)
    await services.db.attempt(console.sign_out, visits.secret_of(request))
    response = RedirectResponse(f"{root}/approvals", 303)
    secure = visits.public_url(request).startswith("https:")
    response.set_cookie(COOKIE, secret, console.SESSION_SECONDS, path=root, secure=secure, httponly=True)
    return response


@router.post("/sign-out", dependencies=[limits.BY_ADDRESS])
async def sign_out(request: Request, form: Form) -> Response:
    """It looks nobody up, so it works while the chat platform is down."""
    visits.check_csrf(request, form)
    await visits.services_of(request).db.attempt(console.sign_out, visits.secret_of(request))
    response = RedirectResponse(root := visits.root_of(request), 303)
    response.delete_cookie(COOKIE, root)
    return response


@router.post("/look")
async def begin_look(visit: Visitor, form: Form) -> Response:
    visit.require(Tier.OWNER)
    services = visit.services
    reason = services.clean(typed(form, "reason", LONGEST_REASON))
    await services.db.attempt(console.begin_look, visit.secret, visit.desk.person, reason, services.now())
    return visit.go(f"/{form['from']}" if form.get("from") in ("audit", "schedules") else "/conversations")


@router.post("/look/end")
async def end_look(visit: Visitor) -> Response:
    await visit.services.db.attempt(console.end_look, visit.secret)
    return visit.go("/conversations")
