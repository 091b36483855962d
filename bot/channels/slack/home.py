"""The Home tab: each person's own page."""

import asyncio
from collections.abc import Sequence

from bot.channels.slack import render
from bot.channels.slack.api import Api, Json
from bot.channels.slack.chores import Chores
from bot.domain.channel import Sink
from bot.domain.chat import Click, Post
from bot.domain.people import id_of

BLOCK_LIMIT = 100
SETTLING_SECONDS = (0.5, 3)
"""The engine does not say when a click is settled, so the page is drawn again after each of these waits."""
PATIENCE_SECONDS = 10


class Home:
    def __init__(self, api: Api, chores: Chores) -> None:
        self._api = api
        self._chores = chores
        self._drawing: dict[str, asyncio.Task[None]] = {}
        self._notes: dict[str, str] = {}

    def opened(self, sink: Sink, person: str, place: str) -> None:
        self._draw(sink, person, place, (0,))

    def clicked(self, sink: Sink, click: Click) -> None:
        self._draw(sink, click.person, click.thread.place, SETTLING_SECONDS)

    def note(self, person: str, text: str) -> None:
        """Head the page with the answer to a click, since a whisper shows only in the other tab."""
        if person in self._drawing:
            self._notes[person] = text

    def _draw(self, sink: Sink, person: str, place: str, waits: Sequence[float]) -> None:
        if earlier := self._drawing.get(person):
            earlier.cancel()
        self._notes.pop(person, None)
        self._drawing[person] = self._chores.start("home page", self._publish(sink, person, place, waits))

    async def _publish(self, sink: Sink, person: str, place: str, waits: Sequence[float]) -> None:
        try:
            for wait in waits:
                await asyncio.sleep(wait)
                posts = await sink.home(person, place)
                note = [Post(self._notes[person])] if person in self._notes else []
                # A click on the page names no channel, so the page carries the DM.
                view = {"type": "home", "private_metadata": place, "blocks": _page([*note, *posts])}
                await self._api.call_patiently(
                    PATIENCE_SECONDS, "views.publish", user_id=id_of(person), view=view
                )
        finally:
            if self._drawing[person] is asyncio.current_task():
                del self._drawing[person]
                self._notes.pop(person, None)


def _page(posts: Sequence[Post]) -> list[Json]:
    """As many whole posts as fit."""
    blocks: list[Json] = []
    for section in filter(None, map(_section, posts)):
        if len(blocks) + len(section) > BLOCK_LIMIT:
            break
        blocks += [*section, {"type": "divider"}]
    return blocks[:-1]


def _section(post: Post) -> list[Json]:
    from bot.channels.slack.rich_text import sections

    elements = sections(post.text) + ([render.preformatted(post.verbatim)] if post.verbatim else [])
    text = [{"type": "rich_text", "elements": elements}] if elements else []
    # The page cannot show a file, and nobody should decide on what they cannot see.
    return [*text, render.actions(post.buttons)] if post.buttons and not post.file else text
