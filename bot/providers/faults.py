"""Turns what an API says went wrong into a `Fault`."""

import re
import time
from email.utils import mktime_tz, parsedate_tz

import httpx2

from bot.domain.model import Fault, ModelError
from bot.providers.api import Json


class Stalled(ModelError):
    """Nothing arrived for `stall_seconds`."""


class ApiError(ModelError):
    """The server's own answer. `status` is None for an error inside a stream that names none."""

    def __init__(self, fault: Fault, status: int | None, message: str, retry_after: float | None) -> None:
        super().__init__(fault, f"{status or 'in the stream'}, {message}", retry_after)
        self.status = status
        self.message = message


# A code outranks the status: OpenAI, for one, reports an empty account as a 429.
_CODES = {
    "context_length_exceeded": Fault.TOO_LONG,
    "string_above_max_length": Fault.TOO_LONG,
    "exceed_context_size_error": Fault.TOO_LONG,  # llama.cpp
    "insufficient_quota": Fault.DENIED,
    "billing_error": Fault.DENIED,
    "contract_spend_limit_reached": Fault.DENIED,
    "enforced_spend_limit_reached": Fault.DENIED,
    "model_not_found": Fault.DENIED,
    "rate_limit_exceeded": Fault.BUSY,
    "rate_limit_error": Fault.BUSY,
    "overloaded_error": Fault.BUSY,
    "invalid_prompt": Fault.REJECTED,
}
_STATUSES = {
    **dict.fromkeys((401, 402, 403, 404), Fault.DENIED),
    **dict.fromkeys((408, 409), Fault.UNAVAILABLE),
    **dict.fromkeys((429, 503, 529), Fault.BUSY),
    413: Fault.TOO_LONG,
}
# Anthropic, vLLM and OpenRouter give these no code of their own.
_TOO_LONG = re.compile(r"prompt is too long|exceed context limit|maximum (context|model) length")
_NO_CREDIT = "credit balance is too low"
# A text-only model: llama.cpp and Ollama report it as a 500, and OpenRouter as a 404.
_NO_PICTURES = "image input"


def from_response(response: httpx2.Response) -> ApiError:
    try:
        body = response.json()
    except ValueError:
        body = response.reason_phrase
    return _classify(body, response.status_code, _retry_after(response.headers.get("retry-after", "")))


def from_event(event: Json) -> ApiError:
    return _classify(event, None, None)


def _classify(body: object, status: int | None, retry_after: float | None) -> ApiError:
    error = body.get("error") or body if isinstance(body, dict) else body
    fields: Json = error if isinstance(error, dict) else {"message": error}
    code, details = fields.get("code"), fields.get("details")
    if status is None and isinstance(code, int):
        status = code
    codes = (details.get("error_code") if isinstance(details, dict) else None, code, fields.get("type"))
    message = str(fields.get("message") or error)
    fault = next((_CODES[c] for c in map(str, codes) if c in _CODES), None) or _uncoded(status, message)
    return ApiError(fault, status, message, retry_after)


def _uncoded(status: int | None, message: str) -> Fault:
    if _NO_PICTURES in message:
        return Fault.REJECTED
    if status in _STATUSES:
        return _STATUSES[status]
    if _TOO_LONG.search(message):
        return Fault.TOO_LONG
    if _NO_CREDIT in message:
        return Fault.DENIED
    return Fault.REJECTED if status and 300 <= status < 500 else Fault.UNAVAILABLE


def _retry_after(header: str) -> float | None:
    try:
        return max(0.0, float(header))
    except ValueError:
        date = parsedate_tz(header)
        return max(0.0, mktime_tz(date) - time.time()) if date else None
