"""Files that people share, and their downloads."""

import mimetypes

from aiohttp import web

from tests.fakes.platform import SIGN_IN, Break, Forbid, Limit, Lose

PAGE = "<!DOCTYPE html><html><title>Slack</title>Sign in to your workspace</html>"


class Files:
    def __init__(self, slack):
        self._slack = slack
        self._bodies = {}
        self.sign_in_url = "/sign-in"
        self.info = {}
        """By id, as `files.info` gives it."""

    def add(self, name, body):
        id = self._slack.workspace.new_id("F")
        self._bodies[id] = body
        self.info[id] = {
            "id": id,
            "name": name,
            "title": name,
            "mode": "hosted",
            "mimetype": mimetypes.guess_type(name)[0] or "application/octet-stream",
            "size": 1234 if body is SIGN_IN else len(body),
            "url_private_download": f"{self._slack.url}/files-pri/{id}",
        }
        return dict(self.info[id])

    async def download(self, request):
        slack, id = self._slack, request.match_info["id"]
        slack.calls["download"] += 1
        slack.changed()
        match slack.faults["download"].popleft() if slack.faults["download"] else None:
            case Limit(seconds):
                raise web.HTTPTooManyRequests(headers={"Retry-After": f"{seconds:g}"})
            case Break():
                raise web.HTTPInternalServerError
            case Forbid():
                raise web.HTTPForbidden
            case Lose():
                request.transport.abort()
        if id not in self.info:
            raise web.HTTPNotFound
        allowed = request.headers.get("Authorization") == f"Bearer {slack.bot_token}"
        if self._bodies[id] is SIGN_IN or not allowed or "files:read" not in slack.scopes:
            raise web.HTTPFound(self.sign_in_url)
        headers = {"Content-Disposition": "attachment", "Content-Type": self.info[id]["mimetype"]}
        return web.Response(body=self._bodies[id], headers=headers)

    async def sign_in(self, request):
        return web.Response(text=PAGE, content_type="text/html")
