"""The key that a post carries, so that it can be found again."""

from bot.channels.slack.api import Json

_TAG = "threadhand_post"
"""Slack drops metadata whose type holds a period."""


def metadata(key: str) -> Json:
    return {"event_type": _TAG, "event_payload": {"key": key}}


def block_id(key: str) -> str:
    """A stream takes metadata only when it stops. Until then the key is on its buttons."""
    return f"{_TAG}:{key}"


def stream_key(message: Json) -> str | None:
    ids = (block.get("block_id", "").partition(":") for block in message.get("blocks", ()))
    return next((key for tag, _, key in ids if tag == _TAG), None)


def key_of(message: Json) -> str | None:
    match message:
        case {"metadata": {"event_payload": {"key": str(key)}}}:
            return key
    return stream_key(message)
