"""From Slack's payloads to the engine's events."""

import re

from bot.channels.slack.api import Json
from bot.domain.chat import Changed, Click, Incoming, MessageRef
from bot.domain.people import Thread

PLATFORM = "slack"

_SPOKEN = {None, "file_share", "thread_broadcast", "me_message"}
_SLACKBOT = "USLACKBOT"
_OPENING_MENTION = re.compile(r"\s*<(?:@|!subteam\^)(\w+)")
_LINK = re.compile(r"<([a-z][a-z0-9+.-]*:[^|>]*)(?:\|([^>]*))?>")


def key(id: str) -> str:
    return f"{PLATFORM}:{id}"


def is_direct(channel: str) -> bool:
    return channel.startswith("D")


def parent_of(message: Json) -> str:
    """Empty at the top level, where a message with replies names itself as its thread."""
    parent: str = message.get("thread_ts", "")
    return "" if parent == message["ts"] else parent


def from_event(event: Json, me: str) -> Incoming | Changed | None:
    match event:
        case {"type": "message", "subtype": "message_changed", "message": message}:
            return _changed(event, message, me)
        case {"type": "message", "subtype": "message_deleted", "deleted_ts": ts}:
            return _deleted(event, ts)
        case {"type": "app_mention", "edited": _}:
            return None  # The same edit also comes as `message_changed`.
        case {"type": "message" | "app_mention", "channel": channel}:
            return from_message(channel, event, me)
    return None


def from_message(channel: str, message: Json, me: str) -> Incoming | None:
    if "user" not in message or _by_bot(message) or message.get("subtype") not in _SPOKEN:
        return None
    ts, direct = message["ts"], is_direct(channel)
    text, mentions = _without_mention(message.get("text", ""), me)
    opening = _OPENING_MENTION.match(message.get("text", ""))
    return Incoming(
        ref=MessageRef(channel, ts),
        thread=Thread(key(channel), parent_of(message) or ("" if direct else ts)),
        person=key(message["user"]),
        text=text,
        sent_at=float(ts),
        direct=direct,
        mentions_bot=mentions,
        addresses_other=opening is not None and opening[1] != me,
    )


def from_action(body: Json) -> Click | None:
    match body:
        case {
            "user": {"id": user},
            "channel": {"id": channel},
            "message": message,
            "actions": [{"value": value, "action_ts": ts}],
        }:
            return Click(f"{user}-{ts}", Thread(key(channel), parent_of(message)), key(user), value)
    return None


def _changed(event: Json, message: Json, me: str) -> Changed | None:
    if message.get("subtype") == "tombstone":  # What is left of a deleted message that has replies.
        return _deleted(event, message["ts"])
    # Link previews and reply counts are reported as changes too.
    if _by_bot(message) or message.get("text") == event.get("previous_message", {}).get("text"):
        return None
    text, _ = _without_mention(message.get("text", ""), me)
    return Changed(PLATFORM, MessageRef(event["channel"], message["ts"]), text)


def _deleted(event: Json, ts: str) -> Changed | None:
    if _by_bot(event.get("previous_message", {})):
        return None
    return Changed(PLATFORM, MessageRef(event["channel"], ts), None)


def _by_bot(message: Json) -> bool:
    return bool(message.get("bot_id")) or message.get("user") == _SLACKBOT


def _without_mention(text: str, me: str) -> tuple[str, bool]:
    text, mentions = re.subn(rf"<@{me}(?:\|[^>]*)?> ?", "", text)
    text = _LINK.sub(_as_typed, text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip(), mentions > 0


def _as_typed(link: re.Match[str]) -> str:
    url, label = link[1], link[2]
    if not label:
        return url
    linked_by_slack = url.partition(":")[2].removeprefix("//") == label or url == label
    return label if linked_by_slack else f"[{label}]({url})"
