"""A `Post` in Discord's terms."""

import io
import re

import discord

from bot.channels.discord.translate import snowflake_of
from bot.domain.chat import Post, Sign
from bot.domain.people import id_of

REACTIONS = {Sign.STEERING: "\N{EYES}", Sign.QUEUED: "\N{HOURGLASS WITH FLOWING SAND}"}

_MESSAGE_UNITS = 2000
_TITLE_UNITS = 100
_MARKUP = re.compile(r"<(?:@[!&]?|#|a?:\w+:)\d+>")
_STYLES = {
    "plain": discord.ButtonStyle.secondary,
    "primary": discord.ButtonStyle.primary,
    "danger": discord.ButtonStyle.danger,
}


def fits(text: str) -> bool:
    return len(text.encode("utf-16-le", "surrogatepass")) <= 2 * _MESSAGE_UNITS


def thread_name(title: str) -> str:
    """A name shows mentions and emoji as raw ids, so they are left out."""
    words = " ".join(_MARKUP.sub("", title).split())
    cut = words.encode("utf-16-le", "replace")[: 2 * _TITLE_UNITS].decode("utf-16-le", "ignore")
    return cut.strip() or "Conversation"


def content(post: Post) -> str:
    """Stripped, because Discord strips it, and `find` compares the two."""
    code = post.verbatim and f"```\n{post.verbatim}\n```"
    pings = " ".join(f"<@{id_of(person)}>" for person in post.notify)
    return "\n".join(part for part in (post.text, code, pings) if part).strip()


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


def files(post: Post) -> list[discord.File]:
    if post.file is None:
        return []
    return [discord.File(io.BytesIO(post.file.text.encode(errors="backslashreplace")), post.file.name)]


def shows(message: discord.Message, post: Post) -> bool:
    rows = (row for row in message.components if isinstance(row, discord.ActionRow))
    values = [button.custom_id for row in rows for button in row.children]
    return (
        message.content == content(post)
        and values == [button.value for button in post.buttons]
        and bool(message.attachments) == bool(post.file)
    )
