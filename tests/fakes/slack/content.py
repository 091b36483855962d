"""What Slack accepts as a message, and what it then shows and whom it notifies."""

import html
import json
import re
from dataclasses import dataclass, field

from slack_sdk.errors import SlackObjectFormationError
from slack_sdk.models.blocks import Block

from tests.fakes.slack.rules import Rejected

TOKEN = re.compile(r"<@(\w+)(?:\|[^>]*)?>|<!(?:channel|here|everyone|group|subteam\^\w+)(?:\|[^>]*)?>")
BARE = re.compile(r"(?<!\w)@(?:channel|here|everyone)\b")
TYPED = re.compile(r"(<@\w+>)|(https?://[^\s<>]+)|[&<>]")


@dataclass
class Shown:
    lines: list = field(default_factory=list)
    buttons: dict = field(default_factory=dict)
    pings: set = field(default_factory=set)


def encode(typed):
    """A person's words as Slack reports them. `<@U…>` stands for a mention picked from the list."""

    def replace(match):
        escaped = html.escape(match[0], quote=False)
        return match[1] or (f"<{escaped}>" if match[2] else escaped)

    return TYPED.sub(replace, typed)


def pings(text, bare=False):
    found = {match[1] or "everyone" for match in TOKEN.finditer(text)}
    return found | {"everyone"} if bare and BARE.search(text) else found


def show(arguments):
    text, blocks = arguments.get("text") or "", arguments.get("blocks") or []
    if "markdown_text" in arguments:
        if text or blocks:
            raise Rejected("markdown_text_conflict", "markdown_text with text or blocks")
        blocks = [{"type": "markdown", "text": arguments["markdown_text"]}]
    if not (text or blocks):
        raise Rejected("no_text", "an empty message")
    linked = bool(arguments.get("link_names")) or arguments.get("parse") == "full"
    shown = Shown([] if blocks else [html.unescape(text[:40_000])], pings=pings(text, linked))
    validate(blocks, 50)
    read(blocks, shown)
    if _length("".join(shown.lines)) > 13_000 and blocks:
        raise Rejected("msg_blocks_too_long", "over 13,000 characters in all")
    return shown


def _length(text):
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def read(blocks, shown=None):
    shown = shown or Shown()
    for block in blocks:
        _read(block, shown)
    return shown


def validate(blocks, most):
    if len(blocks) > most:
        raise Rejected("invalid_blocks", f"over {most} blocks")
    if sum(_length(block.get("text", "")) for block in blocks if block["type"] == "markdown") > 12_000:
        raise Rejected("msg_blocks_too_long", "over 12,000 characters of Markdown")
    for block in blocks:
        try:
            Block.parse(block).to_dict()
        except (SlackObjectFormationError, TypeError, AttributeError) as error:
            raise Rejected("invalid_blocks", f"{error}: {json.dumps(block)[:200]}") from None
        ids = [element["action_id"] for element in block.get("elements", ()) if "action_id" in element]
        if len(ids) != len(set(ids)):
            raise Rejected("invalid_blocks", "an action_id is used twice")


def _read(node, shown):
    match node:
        case {"type": "markdown", "text": text}:
            # Undocumented, so assume the worst: every form pings, even in code.
            shown.lines.append(text)
            shown.pings |= pings(text, bare=True)
        case {"type": "mrkdwn", "text": text}:
            shown.lines.append(html.unescape(text))
            shown.pings |= pings(text, bare=not node.get("verbatim"))
        case {"type": "rich_text_section", "elements": elements}:
            line = read(elements, Shown(pings=shown.pings))
            shown.lines.append("".join(line.lines).removesuffix("\n"))
        case {"type": "text" | "plain_text" | "link", "text": text}:
            if not text:
                raise Rejected("invalid_blocks", "an empty text element")
            shown.lines.append(text)
        case {"type": "user", "user_id": user}:
            shown.pings.add(user)
        case {"type": "broadcast" | "usergroup"}:
            shown.pings.add("everyone")
        case {"type": "button", "text": {"text": label}}:
            shown.buttons[label] = node.get("value", "")
        case {"text": dict(text)}:
            _read(text, shown)
        case {"elements": elements}:
            for element in elements:
                _read(element, shown)
