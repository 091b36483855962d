"""From a post to Slack's blocks."""

import html
import re
from collections.abc import Sequence

from bot.channels.slack.api import Json
from bot.domain.chat import Button, Post
from bot.domain.people import id_of
from bot.domain.text import utf16_units

MARKDOWN_LIMIT = 12_000
PREVIEW_LIMIT = 150
LABEL_LIMIT = 75
BREAK_LIMIT = 23
"""Slack may make a block of each heading, rule and table, and of the text after it. A message has 50."""

# Each branch begins with a plain character, which lets the search skip all others.
_PING = re.compile(
    r"""
      <(?= @\w | !(?:channel|here|everyone|group|subteam)\b )
    | \]\((?= @\w )
    | @(?<![^\W_]@)(?= (?:channel|here|everyone|group)(?![^\W_]) )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_FENCED = re.compile(r"^(`{3,}|~{3,}).*?(?:^\1|\Z)", re.MULTILINE | re.DOTALL)
_BREAK = re.compile(r"^ {0,3}(?:#{1,6} |[-*_=|:][-*_=|: ]{2,}$)", re.MULTILINE)


def fits(text: str) -> bool:
    return utf16_units(defused(text)) <= MARKDOWN_LIMIT and _has_few_breaks(text)


def _has_few_breaks(text: str) -> bool:
    """Those in code do not count. Finding the code is slow, so that is done only when it could matter."""
    return (
        len(_BREAK.findall(text)) <= BREAK_LIMIT or len(_BREAK.findall(_FENCED.sub("", text))) <= BREAK_LIMIT
    )


def content(post: Post) -> Json:
    """The arguments that `chat.postMessage`, `chat.update` and `chat.postEphemeral` share."""
    return {"text": preview(post), "blocks": _blocks(post), "parse": "none"}


def preview(post: Post) -> str:
    """What a notification shows."""
    opening = html.escape(defused(post.text[:PREVIEW_LIMIT] or step(post)), quote=False)
    return f"{_mentions(post)} {opening}".strip() or "…"


def defused(text: str) -> str:
    """Break whatever could ping with a zero-width space.

    Entities would show literally in code, and Slack does not document where its Markdown parses
    mentions, so code gets the same treatment as prose.
    """
    return _PING.sub("\\g<0>\u200b", text)


def step(post: Post) -> str:
    return post.draft.step if post.draft else ""


def preformatted(text: str) -> Json:
    return {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": text}]}


def actions(buttons: Sequence[Button]) -> Json:
    return {"type": "actions", "elements": [_button(button) for button in buttons]}


def _mentions(post: Post) -> str:
    return " ".join(f"<@{id_of(person)}>" for person in post.notify)


def _blocks(post: Post) -> list[Json]:
    blocks: list[Json] = []
    if post.notify:
        blocks.append(
            {"type": "section", "text": {"type": "mrkdwn", "text": _mentions(post), "verbatim": True}}
        )
    if post.text.strip():
        blocks.append({"type": "markdown", "text": defused(post.text)})
    if post.verbatim:
        blocks.append({"type": "rich_text", "elements": [preformatted(post.verbatim)]})
    if step(post):
        blocks.append({"type": "context", "elements": [{"type": "plain_text", "text": step(post)}]})
    if post.buttons:
        blocks.append(actions(post.buttons))
    return blocks


def _button(button: Button) -> Json:
    style = {} if button.style == "plain" else {"style": button.style}
    label = {"type": "plain_text", "text": button.label[:LABEL_LIMIT]}
    return {"type": "button", "text": label, "action_id": button.value, "value": button.value, **style}
