"""The `FakePlatform` interface, as far as a terminal has it: people type into the real adapter.

A terminal has one screen, so there is one place, and `posts` lists the same for every thread.
"""

import io
import re
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console

from bot.channels.terminal import render
from bot.channels.terminal.buttons import command_for
from bot.channels.terminal.channel import TerminalChannel
from bot.channels.terminal.people import THREAD, local_people
from bot.channels.terminal.screen import Screen
from bot.domain.chat import Incoming
from bot.domain.people import Speaker, Tier, id_of
from tests.fakes.base import Watched
from tests.fakes.platform import Message

COLOUR = re.compile(r"\x1b\[[\d;]*m")
CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def as_read(content):
    console = Console(file=io.StringIO(), width=10_000, color_system=None)
    console.print(content)
    return "\n".join(line.rstrip() for line in console.file.getvalue().splitlines()).strip()


class WatchedScreen(Screen):
    def __init__(self, fake):
        super().__init__(Console(file=io.StringIO(), width=100, force_terminal=True, color_system="standard"))
        self.fake = fake

    async def print(self, content):
        start = self.console.file.tell()
        await super().print(content)
        if CONTROL.search(printed := COLOUR.sub("", self.console.file.getvalue()[start:])):
            self.fake.violations.append(f"control characters reached the terminal: {printed!r}")
        self.fake.changed()

    async def show(self, id, post, card):
        await super().show(id, post, card)
        self.fake.shown(id, post)

    async def remove(self, id, card):
        await super().remove(id, card)
        self.fake.message(id).deleted = True
        self.fake.changed()

    async def whisper(self, to, text):
        user = next(id for id, speaker in self.fake.people.items() if render.label(speaker) == to)
        self.fake.whispers[user].append(text)
        await super().whisper(to, text)


class WatchedChannel(TerminalChannel):
    """Tells the fake the ids that a person never sees."""

    async def run(self, sink):
        await super().run(WatchedSink(self.screen.fake, sink))

    async def mark(self, ref, sign):
        self.screen.fake.message(ref.id).reactions.append(sign.name.lower())
        await super().mark(ref, sign)


class WatchedSink:
    def __init__(self, fake, sink):
        self.fake, self.sink = fake, sink

    async def receive(self, event):
        if self.fake.typing and isinstance(event, Incoming):
            self.fake.typing.id = event.ref.id
        await self.sink.receive(event)

    def connected(self, platform):
        self.sink.connected(platform)
        self.fake.online = True
        self.fake.changed()

    def disconnected(self, platform):
        self.sink.disconnected(platform)
        self.fake.online = False
        self.fake.changed()


class FakeTerminal(Watched):
    name = "terminal"
    bot_id = "threadhand"
    config = ""
    place = id_of(THREAD.place)
    thread = THREAD.id

    def __init__(self, speed=1):
        super().__init__()
        self.env = {}
        self.people = local_people()
        self.messages = []
        self.whispers = defaultdict(list)
        self.violations = []
        self.online = False
        self.typing = None

    async def __aenter__(self):
        self._folder = TemporaryDirectory()
        self.buttons_file = Path(self._folder.name) / "buttons.json"
        return self

    async def __aexit__(self, *exc):
        self._folder.cleanup()

    def channel(self):
        """A new adapter on an empty screen, as after a restart. People type into the latest one."""
        self.adapter = WatchedChannel(WatchedScreen(self), self.people, self.buttons_file)
        return self.adapter

    @property
    def screen(self):
        """Everything printed since the last `channel()`, without colour."""
        return COLOUR.sub("", self.adapter.screen.console.file.getvalue())

    def key(self, id):
        return f"{self.name}:{id}"

    def add_person(self, name, guest=False):
        id = f"p{len(self.people)}"
        self.people[id] = Speaker(self.key(id), name, Tier.GUEST if guest else Tier.MEMBER)
        return id

    def add_channel(self):
        return self.place

    async def type(self, user, line):
        await self.until(lambda: self.online)
        self.typing = Message("", self.place, self.thread, user, line, time.time())
        self.messages.append(typed := self.typing)
        await self.adapter.enter(f"/as {user}")
        await self.adapter.enter(line)
        return typed

    async def say(self, user, place, text, thread="", mention=False):
        return await self.type(user, text)

    async def click(self, user, message, value):
        """Type the button's command. Unlike on other platforms, a removed button cannot be pressed."""
        waiting = self.adapter.buttons.get(message.id)
        button = next(button for button in waiting.post.buttons if button.value == value)
        await self.type(user, f"{command_for(button)} {waiting.number or ''}")

    def message(self, id):
        return next((message for message in self.messages if message.id == id), None)

    def shown(self, id, post):
        if not (message := self.message(id)):
            message = Message(id, self.place, self.thread, self.bot_id, "", time.time())
            message.files = {post.file.name: post.file.text} if post.file else {}
            message.pings = {id_of(person) for person in post.notify}
            self.messages.append(message)
        message.text = as_read(render.body(post))
        message.buttons = {button.label: button.value for button in post.buttons}
        self.changed()

    def posts(self, place=None, thread=""):
        return [m for m in self.messages if m.author == self.bot_id and not m.deleted]

    async def post_with(self, text, place=None, thread=""):
        return await self.until(lambda: next((m for m in self.posts() if text in m.text), None))

    def describe(self):
        return f"{self.screen}\n{self.violations=}"
