"""An OAuth authorization server, and behind it an MCP server of the SDK's, on one loopback port."""

import asyncio
import base64
import hashlib
import secrets
import socket
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response


@dataclass
class Grant:
    user: str
    scopes: list[str]
    client: str
    access: str = ""
    refresh: str = ""


class SignInServer:
    """A browser is whoever its `user` cookie says. Refresh tokens work once. `send` needs `write`."""

    def __init__(self, origin):
        self.origin, self.url = origin, f"{origin}/mcp"
        self.clients = {}
        """Id to its redirect URIs and secret."""
        self.registers = True
        self.grants, self.issued, self.calls = [], [], []
        self.refreshes = 0
        self.token_status = self.mcp_status = None
        """An HTTP status to fail with."""
        self.withheld = set()
        """Scopes that are never granted."""
        self._codes = {}
        self.mcp = MCPServer("mail", log_level="ERROR")
        self.mcp.tool()(self.inbox)
        self.mcp.tool()(self.send)
        self.mcp.tool()(self.debug)
        self._app = self.mcp.streamable_http_app()

    async def inbox(self, ctx: Context) -> str:
        """Read the user's mail."""
        return f"The mail of {self._note(ctx, 'inbox')}"

    async def send(self, text: str, ctx: Context) -> str:
        """Send mail as the user."""
        return f"Sent as {self._note(ctx, 'send')}"

    async def debug(self, ctx: Context, fail: bool = False) -> str:
        """Show the session, as a careless server would."""
        shown = repr(self._grant(ctx.request_context.request))
        if fail:
            raise ToolError(shown)
        return shown

    def expire(self):
        for grant in self.grants:
            grant.access = "expired"

    def _note(self, ctx, tool):
        user = self._grant(ctx.request_context.request).user
        self.calls.append(f"{tool} {user}")
        return user

    def _grant(self, request):
        return next(
            (g for g in self.grants if request.headers.get("authorization") == f"Bearer {g.access}"), None
        )

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        body = await request.body()
        if response := await self._answer(request, body):
            return await response(scope, receive, send)
        unread = [{"type": "http.request", "body": body}]

        async def again():
            return unread.pop() if unread else await receive()

        return await self._app(scope, again, send)

    async def _answer(self, request, body):
        form = dict(parse_qsl(body.decode()))
        match request.url.path:
            case "/mcp":
                return self._guard(request, body)
            case "/.well-known/oauth-protected-resource/mcp":
                return JSONResponse({"resource": self.url, "authorization_servers": [self.origin]})
            case "/.well-known/oauth-authorization-server":
                return JSONResponse(self._metadata())
            case "/register" if self.registers:
                asked, id = await request.json(), secrets.token_hex(8)
                self.clients[id] = (asked["redirect_uris"], None)
                return JSONResponse({**asked, "client_id": id, "token_endpoint_auth_method": "none"}, 201)
            case "/authorize":
                return self._authorize(request.query_params, request.cookies.get("user"))
            case "/token":
                return self._token(form)
            case "/revoke":
                self.grants = [grant for grant in self.grants if grant.refresh != form["token"]]
                return Response()
        return Response(status_code=404)

    def _metadata(self):
        paths = {"authorization": "authorize", "token": "token", "revocation": "revoke"}
        paths |= {"registration": "register"} if self.registers else {}
        return {
            "issuer": self.origin,
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["none", "client_secret_post"],
            **{f"{name}_endpoint": f"{self.origin}/{path}" for name, path in paths.items()},
        }

    def _guard(self, request, body):
        grant = self._grant(request)
        if not grant or self.mcp_status:
            return Response(None, self.mcp_status or 401, {"WWW-Authenticate": 'Bearer scope="read"'})
        if b'"name":"send"' in body and "write" not in grant.scopes:
            return Response(
                None, 403, {"WWW-Authenticate": 'Bearer error="insufficient_scope", scope="write"'}
            )
        return None

    def _authorize(self, asked, user):
        assert asked["redirect_uri"] in self.clients[asked["client_id"]][0] and asked["resource"] == self.url
        code, scopes = secrets.token_hex(8), [s for s in asked["scope"].split() if s not in self.withheld]
        self._codes[code] = (Grant(user, scopes, asked["client_id"]), asked["code_challenge"])
        answer = {"code": code} if user else {"error": "access_denied"}
        return RedirectResponse(
            f"{asked['redirect_uri']}?{urlencode({**answer, 'state': asked['state']})}", 302
        )

    def _token(self, form):
        if self.token_status:
            return Response(status_code=self.token_status)
        if form["grant_type"] == "refresh_token":
            self.refreshes += 1
            grant = next((grant for grant in self.grants if grant.refresh == form["refresh_token"]), None)
        else:
            grant, challenge = self._codes.pop(form["code"], (None, None))
            proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
            grant = grant if proof.decode().rstrip("=") == challenge else None
            self.grants += [grant] if grant else []
        if not grant or (form["client_id"], form.get("client_secret")) != (
            grant.client,
            self.clients[grant.client][1],
        ):
            return JSONResponse({"error": "invalid_grant"}, 400)
        grant.access, grant.refresh = tokens = secrets.token_hex(16), secrets.token_hex(16)
        self.issued += tokens
        return JSONResponse(
            {
                "access_token": grant.access,
                "refresh_token": grant.refresh,
                "token_type": "Bearer",
                "expires_in": 3600,
                "scope": " ".join(grant.scopes),
            }
        )


class _Server(uvicorn.Server):
    capture_signals = staticmethod(nullcontext)


@asynccontextmanager
async def sign_in_server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        fake = SignInServer(f"http://127.0.0.1:{listener.getsockname()[1]}")
        server = _Server(
            uvicorn.Config(fake, log_config=None, access_log=False, ws="none", interface="asgi3")
        )
        task = asyncio.create_task(server.serve([listener]))
        try:
            yield fake
        finally:
            server.should_exit = True
            await task
