"""Decides which pictures a request carries. The model is told of each one that is left out."""

import base64
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from bot.domain.messages import Image, UserText
from bot.domain.model import ModelRequest

MOST = 10
"""As many as one chat message can hold, and well within every API's request size."""

_OLD = f"[A picture is left out here: only the latest {MOST} are shown.]"
_GONE = "[A picture is left out here: its file is gone.]"
_REFUSED = "[A picture is left out here: you cannot see it, because this model did not accept it.]"


def encoded(image: Image) -> str:
    return _encoded(file := Path(image.path), file.stat().st_mtime_ns)


@lru_cache(maxsize=3 * MOST)
def _encoded(file: Path, _written_at: int) -> str:
    """By its time too, since the name of an erased picture can be given to another."""
    return base64.b64encode(file.read_bytes()).decode()


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{encoded(image)}"


def any_in(request: ModelRequest) -> bool:
    return any(isinstance(message, UserText) and message.images for message in request.messages)


def latest(request: ModelRequest) -> ModelRequest:
    """Leaves only pictures that `encoded` has at hand."""
    return _keep(request, MOST, _OLD) if any_in(request) else request


def without(request: ModelRequest) -> ModelRequest:
    return _keep(request, 0, _REFUSED)


def _keep(request: ModelRequest, room: int, note: str) -> ModelRequest:
    messages = list(request.messages)
    for n, message in reversed(list(enumerate(messages))):
        if isinstance(message, UserText) and message.images:
            messages[n] = fitted = _fit(message, room, note)
            room -= len(fitted.images)
    return replace(request, messages=messages)


def _fit(message: UserText, room: int, note: str) -> UserText:
    excess = max(0, len(message.images) - room)
    kept = tuple(filter(_loads, message.images[excess:]))
    notes = [note] * excess + [_GONE] * (len(message.images) - excess - len(kept))
    return UserText("\n".join([message.text, *notes]), kept)


def _loads(image: Image) -> bool:
    try:
        return bool(encoded(image))
    except OSError:
        return False
