"""Attachments, behind signed URLs that expire."""

from aiohttp import web

from tests.fakes.discord.things import Upload
from tests.fakes.platform import SIGN_IN, Break, Forbid, Limit

PAGE = "<!DOCTYPE html><html><title>Sign in</title></html>"


class Cdn:
    def __init__(self, fake):
        self.fake = fake
        self.uploads = {}
        self._era = 0
        fake.app.router.add_get("/attachments/{id}", self._serve)

    def store(self, name, data):
        upload = Upload(self.fake.snowflake(), name, data, self)
        self.uploads[upload.id] = upload
        return upload

    def sign(self, upload):
        return f"{self.fake.url}/attachments/{upload.id}?ex={self._era}"

    def expire(self):
        """End every URL given out so far."""
        self._era += 1

    async def _serve(self, request):
        fake, upload = self.fake, self.uploads.get(request.match_info["id"])
        fake.calls["download"] += 1
        if "Authorization" in request.headers:
            fake.violations.append("The token was sent to the CDN")
        match fake.faults["download"].popleft() if fake.faults["download"] else None:
            case Limit(seconds):
                return web.Response(status=429, headers={"Retry-After": str(seconds)})
            case Break():
                return web.Response(status=503)
            case Forbid():
                return web.Response(status=403)
        if not upload or request.query.get("ex") != str(self._era):
            return web.Response(status=404, text="This content is no longer available.")
        if upload.data is SIGN_IN:
            return web.Response(text=PAGE, content_type="text/html")
        return web.Response(body=upload.data, content_type=upload.type)
