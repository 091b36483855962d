"""From what Slack reports of a message to the text that a reader sees."""

import re
from collections.abc import Iterator
from typing import Any

from bot.channels.slack.api import Json

_LINK = re.compile(r"<([a-z][a-z0-9+.-]*:[^|<>]*)(?:\|([^<>]*))?>")
_BLOCK_PARTS = ("title", "subtitle", "text", "body", "fields", "elements", "rows", "alt_text")
_INLINE = {"rich_text_section", "rich_text_preformatted", "rich_text_quote"}


def as_typed(text: str) -> str:
    """Mentions keep their ids, for `Directory.spell_out`."""
    return _LINK.sub(_link, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


def everything(message: Json) -> str:
    """A bot's text, blocks and attachments. With blocks, the text is often a copy of one of them."""
    body = list(_lines(message.get("blocks")))
    for attachment in message.get("attachments", ()):
        body += _attachment(attachment)
    text = as_typed(message.get("text") or "")
    return "\n".join(line for line in (body if text in "\n".join(body) else [text, *body]) if line)


def forwarded(message: Json) -> list[Json]:
    return [a for a in message.get("attachments", ()) if a.get("is_share") or a.get("is_msg_unfurl")]


def quoted(message: Json) -> str:
    return "\n\n".join(map(_quote, forwarded(message)))


def _quote(share: Json) -> str:
    inner = [block.get("message", {}).get("blocks") for block in share.get("message_blocks", ())]
    text = as_typed(share.get("text") or "") or "\n".join(_lines([share.get("blocks"), *inner]))
    return f"{share.get('author_name') or share.get('author_subname') or 'Someone'}: {text}"


def _link(link: re.Match[str]) -> str:
    url, label = link[1], link[2]
    if not label:
        return url
    linked_by_slack = url.partition(":")[2].removeprefix("//") == label or url == label
    return label if linked_by_slack else f"[{label}]({url})"


def _attachment(attachment: Json) -> list[str]:
    parts = [attachment.get(name) for name in ("pretext", "author_name", "title", "title_link", "text")]
    for field in attachment.get("fields") or ():
        parts.append(": ".join(str(field[name]) for name in ("title", "value") if field.get(name)))
    lines = [as_typed(part) for part in (*parts, attachment.get("footer")) if part]
    return [*lines, *_lines(attachment.get("blocks"))] or [as_typed(attachment.get("fallback") or "")]


def _lines(node: Any) -> Iterator[str]:
    match node:
        case str():
            yield node
        case list():
            for child in node:
                yield from _lines(child)
        case {"type": "actions"}:
            pass
        case {"type": "mrkdwn" | "plain_text", "text": str(text)}:
            yield as_typed(text)
        case {"type": "table", "rows": rows}:
            yield from (" | ".join(" ".join(_lines(cell)) for cell in row) for row in rows)
        case {"type": str(kind), "elements": elements} if kind in _INLINE:
            yield "".join(map(_inline, elements)).rstrip()
        case dict():
            yield from _lines([node.get(part) for part in _BLOCK_PARTS])


def _inline(element: Json) -> str:
    match element:
        case {"type": "link", "url": url, "text": text} if text != url:
            return f"[{text}]({url})"
        case {"type": "user", "user_id": user}:
            return f"<@{user}>"
        case {"type": "channel", "channel_id": channel}:
            return f"<#{channel}>"
        case {"type": "usergroup", "usergroup_id": group}:
            return f"<!subteam^{group}>"
        case {"type": "broadcast", "range": everyone}:
            return f"<!{everyone}>"
        case {"type": "emoji", "name": name}:
            return f":{name}:"
    return str(element.get("text") or element.get("fallback") or element.get("url") or "")
