"""The pages that a person's browser passes through while they sign in to an MCP server."""

from html import escape

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse

from bot.conversations.services import Services
from bot.domain.voice import sign_in as words
from bot.features.sign_in import servers
from bot.store.accounts import MINUTES, Stage

_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
}
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; font: 1.1rem/1.5 system-ui, sans-serif }}
main {{ max-width: 30rem; margin: 15vh auto; padding: 0 1rem }}
code {{ font-size: 2.5rem; user-select: all }}
button {{ font: inherit; padding: .5rem 1.5rem }}
</style>
<main><h1>{title}</h1><p>{text}</p>{more}</main></html>
"""


def _page(title: str, text: str, status: int = 200, more: str = "") -> Response:
    return HTMLResponse(_PAGE.format(title=escape(title), text=escape(text), more=more), status, _HEADERS)


def _spent() -> Response:
    return _page(words.SIGN_IN, words.LINK_SPENT, 410)


def router(services: Services) -> APIRouter:
    routes = APIRouter(prefix="/sign-in/{server}", include_in_schema=False)
    if not servers.personal(services.settings):
        return routes
    from mcp.client.oauth import OAuthError, OAuthUnavailableError

    from bot.features.sign_in import flow
    from bot.tools.mcp.oauth import CLIENT_NAME

    @routes.get("/start/{link}")
    async def greet(server: str, link: str) -> Response:
        """It spends nothing, because scanners and previews open links too."""
        if not (account := await flow.waiting(services, server, Stage.LINKED, link)):
            return _spent()
        form = '<form method="post"><button>Continue</button></form>'
        return _page(words.page_title(server), words.only_for(account.name, account.person), more=form)

    @routes.post("/start/{link}")
    async def leave(server: str, link: str) -> Response:
        account = await flow.waiting(services, server, Stage.LINKED, link)
        try:
            url = account and await flow.leave(services, account)
        except OAuthError as error:
            text = words.UNAVAILABLE if isinstance(error, OAuthUnavailableError) else words.FAILED
            return _page(words.page_title(server), text, 502)
        return RedirectResponse(url, 303, _HEADERS) if url else _spent()

    @routes.get("/callback")
    async def come_back(server: str, request: Request, state: str = "") -> Response:
        account = await flow.waiting(services, server, Stage.AWAY, state)
        try:
            code = account and await flow.come_back(services, account, request.url.query)
        except OAuthError as error:
            text = words.DECLINED if error.reason == "access_denied" else words.FAILED
            return _page(words.page_title(server), text, 400)
        if not (account and code):
            return _spent()
        shown = f"<code>{code[:4]} {code[4:]}</code>"
        return _page(words.page_title(server), words.bring_code(account.name, MINUTES), more=shown)

    @routes.get("/client.json")
    async def describe(server: str) -> Response:
        """A Client ID Metadata Document, for an operator who makes its URL the `client_id`."""
        if server not in servers.personal(services.settings):
            return JSONResponse({"detail": "No server of that name takes a sign-in."}, 404)
        return JSONResponse(
            {
                "client_id": servers.page(services.settings, f"{server}/client.json"),
                "client_name": CLIENT_NAME,
                "redirect_uris": [servers.redirect_uri(services.settings, server)],
                "grant_types": ["authorization_code", "refresh_token"],
                "token_endpoint_auth_method": "none",
            }
        )

    return routes
