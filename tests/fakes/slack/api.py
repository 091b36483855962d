"""The way of a Web API request: token, scope, rate limit and faults, then the method."""

import json

from aiohttp import web

from tests.fakes.platform import Break, Forbid, Limit, Lose
from tests.fakes.slack.methods import Methods
from tests.fakes.slack.rules import KINDS, METHODS, Bucket, Rejected


class Api:
    def __init__(self, slack):
        self._slack = slack
        self._buckets = {}
        self.methods = Methods(slack)

    async def serve(self, request):
        name = request.match_info["method"]
        try:
            return await self._answer(request, name, await _arguments(request))
        except Rejected as error:
            if error.detail:
                self._slack.violations.append(f"{name}: {error.code}: {error.detail}")
            return self._json({"ok": False, "error": error.code})
        finally:
            self._slack.changed()

    def end_waits(self):
        self._buckets.clear()

    async def _answer(self, request, name, args):
        if name not in METHODS:
            raise Rejected("unknown_method", "not served")
        operation = METHODS[name].operation
        self._slack.calls[operation] += 1
        self._slack.requested[name] += 1
        self._check_token(name, request.headers.get("Authorization", "").removeprefix("Bearer "))
        self._check_scopes(name, args)
        bucket = self._bucket(name, args)
        if bucket.too_soon(args):
            self._slack.violations.append(f"{name}: repeated before its Retry-After had passed")
        if seconds := bucket.take():
            return self._limited(seconds)
        faults = self._slack.faults[operation]
        match fault := faults.popleft() if faults else None:
            case Limit(seconds):
                bucket.shut(seconds, args)
                return self._limited(seconds)
            case Break():
                return web.Response(status=500, text="<h1>Server Error</h1>", content_type="text/html")
            case Forbid():
                raise Rejected("is_archived" if operation == "post" else "access_denied")
        try:
            return self._json({"ok": True, **await getattr(self.methods, name.replace(".", "_"))(args)})
        except KeyError as missing:
            raise Rejected("invalid_arguments", f"no {missing}") from None
        finally:
            if isinstance(fault, Lose) and request.transport:
                request.transport.abort()

    def _check_token(self, name, token):
        slack = self._slack
        if token not in (slack.bot_token, slack.app_token):
            raise Rejected("invalid_auth" if token else "not_authed")
        if (token == slack.app_token) != (name == "apps.connections.open"):
            raise Rejected("not_allowed_token_type")
        if token == slack.app_token and "connections:write" not in slack.app_scopes:
            raise Rejected("missing_scope")

    def _check_scopes(self, name, args):
        if name == "users.conversations":
            kinds = [KINDS[type] for type in args.get("types", "public_channel").split(",")]
        else:
            conversation = self._slack.workspace.conversations.get(args.get("channel"))
            kinds = [conversation.kind if conversation else "channels"]
        if not {METHODS[name].scope.replace("*", kind) for kind in kinds} - {""} <= self._slack.scopes:
            raise Rejected("missing_scope")

    def _bucket(self, name, args):
        key = (name, args.get("channel") if name == "chat.postMessage" else None)
        if key not in self._buckets:
            self._buckets[key] = Bucket(METHODS[name], self._slack.speed)
        return self._buckets[key]

    def _limited(self, seconds):
        self._slack.rate_limited += 1
        body = {"ok": False, "error": "ratelimited"}
        return web.json_response(body, status=429, headers={"Retry-After": f"{seconds:g}"})

    def _json(self, body):
        return web.json_response(body, headers={"x-oauth-scopes": ",".join(self._slack.scopes)})


async def _arguments(request):
    if request.content_type == "application/json" and request.can_read_body:
        return {**request.query, **json.loads(await request.read())}
    args = {**request.query, **await request.post()}
    return args | {name: json.loads(args[name]) for name in ("blocks", "metadata", "files") if name in args}
