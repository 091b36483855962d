"""A turn's last words, as posts that fit the platform."""

import asyncio
from collections.abc import Sequence

from sqlalchemy import Connection

from bot.conversations.running.journal import Write
from bot.conversations.running.turn import LiveTurn
from bot.delivery.split import split
from bot.domain import voice
from bot.domain.chat import File, Post
from bot.store import outbox

MOST_NOTICES = 5
MOST_POSTS = 5
"""An answer that would take more is shown by its start, and attached whole."""
FILE = "answer.md"
_SPLIT_IN_A_THREAD = 20_000


async def posts(turn: LiveTurn, words: Sequence[str], draft: str | None = None) -> Write:
    """The words, then the turn's notices and files. The first post takes over `draft`."""
    services = turn.services
    lines = list(filter(None, [*words, *turn.checkpoint.notices[-MOST_NOTICES:]]))
    text, channel = "\n\n".join(lines), services.connections.of(turn.conversation.place)

    def fits(part: str) -> bool:
        """With room for the mark that a resend may need."""
        return channel.fits(f"{part}\n\n{voice.POSSIBLE_REPEAT}")

    parts = (
        split(text, fits) if len(text) < _SPLIT_IN_A_THREAD else await asyncio.to_thread(split, text, fits)
    )
    made = [Post(part) for part in parts]
    if len(made) > MOST_POSTS:
        closing = split("\n\n".join([voice.answer_attached(FILE), *lines[1:]]), fits)
        made[1:] = [Post(closing[0], file=File(FILE, lines[0])), *map(Post, closing[1:])]
    id, now = turn.conversation.id, services.now()

    def say(conn: Connection) -> None:
        for post in (*made, *turn.checkpoint.files):
            outbox.add(conn, id, post, now, replaces=draft if made and post is made[0] else None)

    return say
