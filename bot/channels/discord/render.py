"""A `Post` in Discord's terms."""

import asyncio
import io
import re

import discord

from bot.channels.discord.translate import snowflake_of
from bot.domain.channel import Refused
from bot.domain.chat import Draft, Post, Sign
from bot.domain.people import id_of
from bot.domain.text import utf16_units

REACTIONS = {Sign.STEERING: "\N{EYES}", Sign.QUEUED: "\N{HOURGLASS WITH FLOWING SAND}"}

_MESSAGE_UNITS = 2000
_TITLE_UNITS = 100
_MARKUP = re.compile(r"<(?:@[!&]?|#|a?:\w+:)\d+>")
_TABLE_RULE = re.compile(r"\|[ \t:]*-|-[ \t:]*\||^[ \t>]*:?-+:?[ \t\r]*$", re.MULTILINE)
_CUT = "…"
_FENCE = "```"
_STYLES = {
    "plain": discord.ButtonStyle.secondary,
    "primary": discord.ButtonStyle.primary,
    "danger": discord.ButtonStyle.danger,
}


def fits(text: str) -> bool:
    """The text as written must fit too, which bounds what is parsed."""
    return utf16_units(text) <= _MESSAGE_UNITS and utf16_units(_markdown(text)) <= _MESSAGE_UNITS


def thread_name(title: str) -> str:
    """A name shows mentions and emoji as raw ids, so they are left out."""
    return cut(" ".join(_MARKUP.sub("", title).split()), _TITLE_UNITS).strip() or "Conversation"


def cut(text: str, units: int) -> str:
    return text.encode("utf-16-le", "replace")[: 2 * units].decode("utf-16-le", "ignore")


def content(post: Post) -> str:
    """Stripped, because Discord strips it, and `find` compares the two."""
    code = post.verbatim and f"{_FENCE}\n{post.verbatim}\n{_FENCE}"
    pings = " ".join(f"<@{id_of(person)}>" for person in post.notify)
    below = "".join(f"\n{part}" for part in (code, pings, post.draft and _step(post.draft)) if part)
    text, room = _markdown(post.text), _MESSAGE_UNITS - utf16_units(below)
    if post.draft:
        return (_so_far(text, room) + below).strip() or _CUT
    # A card's text is not measured by `fits`, so a table in it may have no room to grow.
    return ((text if utf16_units(text) <= room else post.text) + below).strip()


def _markdown(text: str) -> str:
    if "|" not in text or not _TABLE_RULE.search(text):
        return text
    # Most replies have no table, and need not pay for importing the parser.
    from bot.channels.discord.tables import without_tables

    return without_tables(text)


def _step(draft: Draft) -> str:
    step = discord.utils.escape_markdown(" ".join(draft.step.split()), ignore_links=False)
    return step and f"-# {step}"


def _so_far(text: str, room: int) -> str:
    """Discord shows code as code only once its fence is closed."""
    closing = f"\n{_FENCE}"
    if utf16_units(text) + len(closing) * (text.count(_FENCE) % 2) > room:
        text = cut(text, room - len(_CUT + closing)) + _CUT
    return text.rstrip() + closing * (text.count(_FENCE) % 2)


def mentions(post: Post) -> discord.AllowedMentions:
    people = [discord.Object(snowflake_of(person)) for person in dict.fromkeys(post.notify)]
    return discord.AllowedMentions(everyone=False, users=people, roles=False, replied_user=False)


def view(post: Post) -> discord.ui.View | None:
    if not post.buttons:
        return None
    row = discord.ui.View(timeout=None)
    for button in post.buttons:
        row.add_item(
            discord.ui.Button(label=button.label, custom_id=button.value, style=_STYLES[button.style])
        )
    # discord.py keeps no stopped view in memory. Clicks arrive as plain interactions, also after a restart.
    row.stop()
    return row


async def files(post: Post) -> list[discord.File]:
    if post.file is None:
        return []
    try:
        data = await asyncio.to_thread(post.file.read)
    except OSError as error:
        raise Refused("unreadable_file") from error
    return [discord.File(io.BytesIO(data), post.file.name)]


def buttons_of(message: discord.Message) -> list[discord.Button]:
    rows = (row for row in message.components if isinstance(row, discord.ActionRow))
    return [child for row in rows for child in row.children if isinstance(child, discord.Button)]


def shows(message: discord.Message, post: Post) -> bool:
    values = [button.custom_id for button in buttons_of(message)]
    return (
        # A draft's text moves on, but its button names its turn.
        (message.content == content(post) or bool(post.draft and post.buttons))
        and values == [button.value for button in post.buttons]
        and bool(message.attachments) == bool(post.file)
    )
