"""Rate limits. Discord documents only the global one; the sizes of the buckets are plausible guesses."""

import time
from dataclasses import dataclass

GLOBAL = (50, 1)
BUCKETS = {"post": (5, 5), "edit": (5, 5), "open": (10, 10), "mark": (1, 0.25)}
OTHER = (5, 1)
"""Requests, and the seconds in which they may be made, for one channel or server."""


class TooMany(Exception):
    def __init__(self, seconds, scope, headers=()):
        self.body = {"message": "You are being rate limited.", "retry_after": seconds}
        self.body["global"] = scope == "global"
        self.headers = {"Retry-After": str(int(seconds) + 1), "X-RateLimit-Scope": scope, **dict(headers)}


@dataclass
class Window:
    ends: float
    left: int


class Limits:
    def __init__(self, fake):
        self.fake = fake
        self._windows = {}

    def spend(self, bucket, major):
        """Count a request and return its rate-limit headers, or raise `TooMany`."""
        left, wait = self._take("global", *GLOBAL)
        if left < 0:
            raise TooMany(wait, "global", {"X-RateLimit-Global": "true"})
        size, seconds = BUCKETS.get(bucket, OTHER)
        left, wait = self._take((bucket, major), size, seconds)
        headers = {
            "X-RateLimit-Bucket": bucket,
            "X-RateLimit-Limit": str(size),
            "X-RateLimit-Remaining": str(max(left, 0)),
            "X-RateLimit-Reset": f"{time.time() + wait:.3f}",
            "X-RateLimit-Reset-After": f"{wait:.3f}",
        }
        if left < 0:
            raise TooMany(wait, "user", headers)
        return headers

    def _take(self, key, size, seconds):
        now = time.monotonic()
        window = self._windows.get(key)
        if not window or window.ends <= now:
            window = self._windows[key] = Window(now + seconds / self.fake.speed, size)
        window.left -= 1
        return window.left, round(window.ends - now + 0.001, 3)
