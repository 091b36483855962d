"""From Slack's messages and events to the engine's."""

import re

from bot.channels.slack import mrkdwn
from bot.channels.slack.api import Json
from bot.channels.slack.installation import Identity
from bot.domain.chat import Attachment, Changed, Incoming, MessageRef
from bot.domain.people import Thread

PLATFORM = "slack"

_SPOKEN = {None, "file_share", "thread_broadcast", "me_message", "bot_message"}
_SLACKBOT = "USLACKBOT"
_OPENING_MENTION = re.compile(r"\s*<(?:@|!subteam\^)(\w+)")


def key(id: str) -> str:
    return f"{PLATFORM}:{id}"


def is_direct(channel: str) -> bool:
    return channel.startswith("D")


def parent_of(message: Json) -> str:
    """Empty at the top level, where a message with replies names itself as its thread."""
    parent: str = message.get("thread_ts", "")
    return "" if parent == message["ts"] else parent


def from_event(event: Json, me: Identity) -> Incoming | Changed | None:
    match event:
        case {"type": "message", "subtype": "message_changed", "message": message}:
            return _changed(event, message, me)
        case {"type": "message", "subtype": "message_deleted", "deleted_ts": ts}:
            return _deleted(event, ts, me)
        case {"type": "app_mention", "edited": _}:
            return None  # The same edit also comes as `message_changed`.
        case {"type": "message" | "app_mention", "channel": channel}:
            return from_message(channel, event, me)
    return None


def from_message(channel: str, message: Json, me: Identity, *, even_mine: bool = False) -> Incoming | None:
    author = message.get("user") or message.get("bot_id")  # A webhook has no user.
    if not author or (me.wrote(message) and not even_mine) or message.get("subtype") not in _SPOKEN:
        return None
    ts, direct = message["ts"], is_direct(channel)
    text, mentions = _words(message, me)
    opening = _OPENING_MENTION.match(message.get("text") or "")
    # The agent pane shows only threads, so there each message in a DM opens one.
    top_level = direct and not me.agent_pane
    return Incoming(
        ref=MessageRef(channel, ts),
        thread=Thread(key(channel), parent_of(message) or ("" if top_level else ts)),
        person=key(author),
        text=text,
        sent_at=float(ts),
        direct=direct,
        mentions_bot=mentions,
        addresses_other=opening is not None and opening[1] != me.user,
        attachments=_attachments(message),
        quoted=mrkdwn.quoted(message),
        bot=_bot_name(message),
    )


def _changed(event: Json, message: Json, me: Identity) -> Changed | None:
    if message.get("subtype") == "tombstone":  # What is left of a deleted message that has replies.
        return _deleted(event, message["ts"], me)
    # Link previews and reply counts are reported as changes too.
    if me.wrote(message) or (words := _words(message, me)) == _words(event.get("previous_message", {}), me):
        return None
    return Changed(PLATFORM, MessageRef(event["channel"], message["ts"]), words[0])


def _deleted(event: Json, ts: str, me: Identity) -> Changed | None:
    if me.wrote(event.get("previous_message", {})):
        return None
    return Changed(PLATFORM, MessageRef(event["channel"], ts), None)


def _bot_name(message: Json) -> str | None:
    if message.get("user") == _SLACKBOT:
        return "Slackbot"
    if not message.get("bot_id"):
        return None
    return str(message.get("username") or message.get("bot_profile", {}).get("name") or message["bot_id"])


def _words(message: Json, me: Identity) -> tuple[str, bool]:
    """The text without the mention of this bot, and whether there was one. Bots cannot call on it."""
    if _bot_name(message):
        return mrkdwn.everything(message), False
    text, mentions = re.subn(rf"<@{me.user}(?:\|[^>]*)?> ?", "", message.get("text") or "")
    return mrkdwn.as_typed(text), mentions > 0


def _attachments(message: Json) -> tuple[Attachment, ...]:
    """Through Slack Connect a file comes as a bare id."""
    files = [file for holder in (message, *mrkdwn.forwarded(message)) for file in holder.get("files", ())]
    return tuple(
        Attachment(file["id"], file.get("name") or file.get("title") or file["id"], file.get("size") or 0)
        for file in files
    )
