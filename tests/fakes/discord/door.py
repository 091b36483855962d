"""What every REST request passes: the token, rate limits, planned faults and the schema."""

import json
import time

from aiohttp import web

from tests.fakes.discord import schema
from tests.fakes.discord.limits import Limits, TooMany
from tests.fakes.discord.things import ApiError
from tests.fakes.platform import Break, Forbid, Limit, Lose

BODY, FILES = web.RequestKey("body"), web.RequestKey("files")
TIMER_SLACK = 0.01
SLEPT_THROUGH = 30
"""discord.py sleeps through waits up to this long, so no later process can know of them."""


def respond(status, body=None, headers=()):
    # discord.py takes a 429 without `Via` for a ban, and a Content-Type with a charset for plain text.
    headers = {"Via": "1.1 google", **dict(headers)}
    if body is None:
        return web.Response(status=204, headers=headers)
    headers["Content-Type"] = "application/json"
    return web.Response(status=status, body=json.dumps(body).encode(), headers=headers)


async def read(request):
    """The JSON body, and the uploaded bytes by name."""
    if request.content_type != "multipart/form-data":
        return (await request.json() if request.can_read_body else None), {}
    form = await request.post()
    uploads = [part for part in form.values() if isinstance(part, web.FileField)]
    return json.loads(form["payload_json"]), {part.filename: part.file.read() for part in uploads}


class Door:
    def __init__(self, fake):
        self.fake = fake
        self._limits = Limits(fake)
        self._waits = {}

    def route(self, method, path, operation, handler):
        async def serve(request):
            try:
                return await self._serve(request, path, operation, handler)
            except TooMany as error:
                self.fake.calls["limited"] += 1
                return respond(429, error.body, error.headers)
            except ApiError as error:
                return respond(error.status, error.body)
            finally:
                self.fake.changed()

        self.fake.app.router.add_route(method, "/api/v10" + path, serve)

    def end_waits(self):
        self._waits.clear()
        self._limits = Limits(self.fake)

    def forget_short_waits(self):
        self._waits = {what: wait for what, wait in self._waits.items() if wait[1] > SLEPT_THROUGH}

    async def _serve(self, request, path, operation, handler):
        fake, ids, headers = self.fake, request.match_info, {}
        request[BODY], request[FILES] = await read(request)
        fake.calls[operation] += 1
        if "token}" not in path:
            if request.headers.get("Authorization") != f"Bot {fake.token}":
                raise ApiError(401, 0, "401: Unauthorized")
            headers = self._limits.spend(operation, ids.get("channel_id") or ids.get("guild_id"))
        fault = self._fault(request, operation)
        try:
            self._check(request, path)
            response = respond(200, handler(request, *ids.values()), headers)
        except ApiError as error:
            if error.body["code"] in (50006, 50035, 40060):
                fake.violations.append(f"{request.method} {path}: {error.body['message']}")
            response = respond(error.status, error.body, headers)
        if isinstance(fault, Lose) and request.transport:
            request.transport.abort()
        return response

    def _check(self, request, path):
        checked = self.fake.validate and request[BODY] is not None
        if checked and (mistakes := schema.mistakes(request.method, path, request[BODY])):
            raise ApiError(400, 50035, f"Invalid Form Body: {mistakes}")

    def _fault(self, request, operation):
        nonce = request[BODY].get("nonce") if operation == "post" else None
        what = (request.method, request.path_qs, nonce)
        if what in self._waits and (early := self._waits[what][0] - time.monotonic()) > TIMER_SLACK:
            self.fake.violations.append(f"{what} came {early:.2f} s before Retry-After")
            raise TooMany(early, "shared")
        faults = self.fake.faults[operation]
        match fault := faults.popleft() if faults else None:
            case Limit(seconds):
                self._waits[what] = (time.monotonic() + seconds, seconds)
                raise TooMany(seconds, "shared")
            case Break():
                raise ApiError(503, 0, "Service Unavailable")
            case Forbid():
                raise ApiError(403, 50001, "Missing Access")
        return fault
