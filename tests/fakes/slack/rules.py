"""Slack's scopes and rate limits, by Web API method."""

import math
import time
from dataclasses import dataclass


class Rejected(Exception):
    """Answered with `ok: false`. A `detail` marks the request as the client's mistake: a violation."""

    def __init__(self, code, detail=""):
        self.code, self.detail = code, detail


@dataclass(frozen=True)
class Method:
    operation: str
    """Its name in `calls` and `fail`."""
    per_minute: int
    scope: str = ""
    """`*` stands for the kind of conversation: channels, groups, im or mpim."""
    burst: int = 0
    """How many may come at once, if not a minute's worth."""


METHODS = {
    "agents.sessions.setStatus": Method("status", 50, "chat:write"),
    "apps.connections.open": Method("connect", 1, burst=10),
    "auth.test": Method("identify", 600),
    "chat.postMessage": Method("post", 60, "chat:write", burst=5),
    "chat.update": Method("edit", 50, "chat:write"),
    "chat.startStream": Method("post", 20, "chat:write"),
    "chat.appendStream": Method("edit", 100, "chat:write"),
    "chat.stopStream": Method("edit", 20, "chat:write"),
    "chat.delete": Method("delete", 50, "chat:write"),
    "chat.postEphemeral": Method("whisper", 100, "chat:write"),
    "conversations.history": Method("history", 50, "*:history"),
    "conversations.replies": Method("history", 50, "*:history"),
    "conversations.info": Method("place", 50, "*:read"),
    "conversations.members": Method("members", 100, "*:read"),
    "conversations.open": Method("direct", 50, "im:write"),
    "files.getUploadURLExternal": Method("upload", 100, "files:write"),
    "files.completeUploadExternal": Method("share", 100, "files:write"),
    "files.info": Method("file", 100, "files:read"),
    "reactions.add": Method("mark", 50, "reactions:write"),
    "reactions.remove": Method("unmark", 20, "reactions:write"),
    "usergroups.users.list": Method("group", 20, "usergroups:read"),
    "users.conversations": Method("places", 20, "*:read"),
    "users.info": Method("person", 100, "users:read"),
    "users.list": Method("people", 20, "users:read"),
    "views.open": Method("form", 100),
    "views.publish": Method("home", 100),
}
KINDS = {"public_channel": "channels", "private_channel": "groups", "im": "im", "mpim": "mpim"}


class Bucket:
    def __init__(self, method, speed):
        self._speed = speed
        self._rate = method.per_minute / 60
        self._size = self._level = method.burst or method.per_minute
        self._at = time.monotonic()
        self._shut_until = 0
        self._shut_on = None

    def shut(self, seconds, arguments):
        self._shut_until, self._shut_on = time.monotonic() + seconds, arguments

    def too_soon(self, arguments):
        return time.monotonic() < self._shut_until and arguments == self._shut_on

    def take(self):
        """Return 0, or the Retry-After: whole seconds on the rate-limit clock."""
        now = time.monotonic()
        if now < self._shut_until:
            return math.ceil((self._shut_until - now) * 1000) / 1000
        self._level = min(self._size, self._level + (now - self._at) * self._rate * self._speed)
        self._at = now
        if self._level < 1:
            return math.ceil((1 - self._level) / self._rate) / self._speed
        self._level -= 1
        return 0
