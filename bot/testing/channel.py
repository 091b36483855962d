"""The terminal's platform, with any number of threads and a screen that only keeps what it is shown."""

import time
from pathlib import Path
from uuid import uuid4

from rich.console import Console

from bot.channels.terminal.channel import TerminalChannel
from bot.channels.terminal.people import local_people
from bot.channels.terminal.screen import Screen
from bot.domain.bounds import Bounds
from bot.domain.chat import Click, Incoming, MessageRef, Post
from bot.domain.people import Thread


class Recording(Screen):
    def __init__(self) -> None:
        super().__init__(Console(quiet=True))
        self.posts: dict[str, Post] = {}
        self.whispers: list[str] = []

    async def note(self, text: str) -> None:
        pass

    async def whisper(self, to: str, text: str) -> None:
        self.whispers.append(text)

    async def show(self, id: str, post: Post, card: int) -> None:
        if not post.draft:
            self.posts[id] = post


class Room(TerminalChannel):
    def __init__(self, folder: Path) -> None:
        self.recording = Recording()
        super().__init__(self.recording, local_people(), folder / "buttons.json")

    async def say(self, thread: Thread, by: str, text: str, bounds: Bounds) -> None:
        ref, person = MessageRef(thread.place, uuid4().hex), self._person(by)
        await self._send(Incoming(ref, thread, person, text, time.time(), mentions_bot=True, bounds=bounds))

    async def press(self, thread: Thread, by: str, label: str, text: str) -> None:
        """On the thread's newest post that has such a button."""
        values = [
            b.value for w in self.buttons if w.thread == thread for b in w.post.buttons if b.label == label
        ]
        if not values:
            raise AssertionError(f"No card with the button {label} is waiting")
        await self._send(Click(uuid4().hex, thread, self._person(by), values[-1], text))

    def _person(self, tier: str) -> str:
        if tier not in self.directory.people:
            raise ValueError(f"by must be one of {', '.join(self.directory.people)}")
        return self.directory.people[tier].person
