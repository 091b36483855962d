"""Makes history valid for any API, whichever model wrote it.

A stored message always converts the same way, so that each request extends the prefix of the last one.
"""

import hashlib
import re
import secrets
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from pydantic_core import from_json

from bot.config.settings import Endpoint
from bot.domain.messages import Native, Reply, ToolCall
from bot.domain.model import ToolSpec
from bot.providers.api import Json

_CALL_ID = re.compile(r"[a-zA-Z0-9_-]{1,40}")
_NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_-]")
_NOT_AT_THE_TOP = frozenset({"oneOf", "anyOf", "allOf", "enum", "not"})


def text(value: str) -> str:
    """Blank messages are rejected, and leaving one out would break the alternation of roles."""
    return value if value and not value.isspace() else "(empty)"


def call_id(value: str) -> str:
    if _CALL_ID.fullmatch(value):
        return value
    return "call_" + hashlib.sha256(value.encode(errors="surrogatepass")).hexdigest()[:32]


@lru_cache(maxsize=1024)
def name(value: str) -> str:
    return _NOT_IN_A_NAME.sub("_", value)[:64] or "unnamed"


def arguments(value: str) -> Json:
    """What is not a JSON object becomes an empty one. The call's result says what was wrong."""
    try:
        parsed = from_json(value.encode(errors="replace"), allow_inf_nan=False)
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


def arguments_json(value: str) -> str:
    """Local servers parse these to fill their templates, and fail the request if they cannot."""
    return value if arguments(value) else "{}"


@lru_cache(maxsize=2048)
def schema(tool: ToolSpec) -> Json:
    """One schema that an API dislikes fails every request. Calls are still validated against all of it."""
    kept = {
        key: part for key, part in _without_loose_patterns(tool.schema).items() if key not in _NOT_AT_THE_TOP
    }
    return {"properties": {}, **kept, "type": "object"}


def _without_loose_patterns(value: Any) -> Any:
    """llama.cpp rejects a pattern that is not anchored at both ends."""
    if isinstance(value, list):
        return [_without_loose_patterns(part) for part in value]
    if not isinstance(value, dict):
        return value
    return {
        key: part if isinstance(part, str) else _without_loose_patterns(part)
        for key, part in value.items()
        if key != "pattern" or not isinstance(part, str) or (part.startswith("^") and part.endswith("$"))
    }


def call(id: str | None, name: str, arguments: str) -> ToolCall:
    """A call as it was streamed. Some servers give no id, and a call with no arguments may stream none."""
    return ToolCall(id or f"call_{secrets.token_hex(12)}", name, arguments.strip() or "{}")


def native(endpoint: Endpoint, blocks: Sequence[Json]) -> Native:
    return Native(_source(endpoint), tuple(blocks))


def own_blocks(endpoint: Endpoint, reply: Reply) -> tuple[Json, ...]:
    """The reply's native blocks if this model wrote them. No other could verify their signatures."""
    return reply.native.blocks if reply.native and reply.native.source == _source(endpoint) else ()


def _source(endpoint: Endpoint) -> str:
    return f"{endpoint.api}:{endpoint.name}"
