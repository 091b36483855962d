"""What one model API must supply. Streaming, timeouts, faults and retries are written once, above it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import httpx2

from bot.config.settings import Endpoint
from bot.domain.messages import Reply
from bot.domain.model import ModelRequest, Thinking

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic
    from openai import AsyncOpenAI

Json = dict[str, Any]

# An idle connection outlives a typical tool call, so the next step needs no TLS handshake.
_LIMITS = httpx2.Limits(max_connections=10_000, keepalive_expiry=30)


def pooled(kind: Callable[..., httpx2.AsyncClient]) -> httpx2.AsyncClient:
    """An SDK's HTTP client, without the default headers that it would replace in every request."""
    http = kind(limits=_LIMITS)
    for name in ("Accept", "Connection", "User-Agent"):
        del http.headers[name]
    return http


@dataclass(frozen=True, slots=True)
class Sdk:
    client: "AsyncOpenAI | AsyncAnthropic"
    error: type[Exception]
    """The base of what the client raises. It has a `response` if the server answered."""
    models_path: str
    omit: object
    """Its mark for a header that is to be left out."""


class Reader(Protocol):
    """Gathers one stream's events into a reply."""

    pieces: list[str]
    """The answer's text so far, without thinking. Only ever appended to."""

    def feed(self, event: Json) -> bool:
        """Return whether that was the last event. Raises `ModelError` for an error event."""

    def reply(self) -> Reply | None:
        """None unless the stream came to its proper end."""


@dataclass(frozen=True, slots=True)
class Api:
    key_env: str
    path: str
    connect: Callable[[str | None, str, httpx2.Timeout], Sdk]
    """From a base URL, a key and a timeout. The SDK's own retries must be off."""
    body: Callable[[Endpoint, ModelRequest], Json]
    reader: Callable[[Endpoint], Reader]
    thinking: Callable[[Endpoint, Thinking], list[Json]]
    """The ways to ask for a level, best first, as fields of the body. Models differ in which they take."""
