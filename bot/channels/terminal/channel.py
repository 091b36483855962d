"""The terminal adapter. Lines come in through `enter`, and everything goes out through a `Screen`."""

import asyncio
import logging
import re
import sys
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from uuid import uuid4

from bot.channels.terminal import render
from bot.channels.terminal.buttons import OpenButtons
from bot.channels.terminal.people import PLATFORM, THREAD, LocalDirectory
from bot.channels.terminal.screen import Screen, redraw_prompt
from bot.domain.channel import Allowance, Call, NoDownload, Sink, Unavailable
from bot.domain.chat import FORM, Attachment, Click, Incoming, MessageRef, Post, Sign
from bot.domain.people import Speaker, Thread

log = logging.getLogger(__name__)

HELP = """\
/approve, /deny, ...  press a button; add the card's number when several wait
/edit TEXT, ...       fill in a button's form: also /answer, /other, /deny-with-reason
/as TIER              speak as the owner, or as an admin, member or guest
!help                 the commands that work in every chat
Ctrl-C                stop the work in progress, or else leave
Ctrl-D                leave"""

_TAIL = 60
_SIGNS = {Sign.STEERING: "Added to the work in progress.", Sign.QUEUED: "Queued."}
_COMMAND = re.compile(r"(/[\w-]+)(?:\s+(.*))?", re.DOTALL)
"""A path such as `/etc/hosts` does not match, and is an ordinary message."""


class NoHistory:
    """Nobody types while the program is not running."""

    async def places(self) -> list[Thread]:
        return []

    async def since(self, thread: Thread, after: float) -> AsyncIterator[Incoming]:
        missed: tuple[Incoming, ...] = ()
        for message in missed:
            yield message

    async def before(self, thread: Thread, ref: MessageRef, most: int) -> list[Incoming]:
        return []

    def download(self, ref: MessageRef, attachment: Attachment) -> AsyncIterator[bytes]:
        raise NoDownload(Unavailable.GONE)


class Prompted:
    """Progress is a line above the prompt."""

    def __init__(self, buttons: OpenButtons) -> None:
        self._buttons = buttons

    def allowances(self, call: Call, thread: Thread) -> Sequence[Allowance]:
        return ()

    async def seen(self, thread: Thread, ref: MessageRef) -> None:
        """The typed line is on the screen already."""

    async def update(self, ref: MessageRef, post: Post) -> bool:
        if waiting := self._buttons.get(ref.id):
            self._buttons.put(ref.id, waiting.thread, post)
            redraw_prompt()
        return waiting is not None


class TerminalChannel:
    platform = PLATFORM
    history = NoHistory()
    upload_limit = sys.maxsize

    def __init__(self, screen: Screen, people: Mapping[str, Speaker], buttons_file: Path) -> None:
        """`people` are keyed by their id, which is the word that `/as` takes. "owner" speaks first."""
        self.screen = screen
        self.directory = LocalDirectory(people)
        self.speaker = people["owner"]
        self.buttons = OpenButtons(buttons_file)
        self.live = Prompted(self.buttons)
        self._shown = {waiting.id: waiting.number for waiting in self.buttons}
        """The posts on this run's screen, each with its card number or 0."""
        self._sink: Sink | None = None

    async def run(self, sink: Sink) -> None:
        for waiting in self.buttons:
            await self.screen.show(waiting.id, waiting.post, waiting.number)
        self._sink = sink
        sink.connected(PLATFORM)
        try:
            await asyncio.Event().wait()
        finally:
            self._sink = None
            sink.disconnected(PLATFORM)

    @property
    def progress(self) -> str:
        """What the engine says of the work in progress, if there is any."""
        for waiting in self.buttons:
            if draft := waiting.post.draft:
                return draft.step or "…" + " ".join(waiting.post.text[-_TAIL:].split())
        return ""

    async def enter(self, line: str) -> None:
        """Take a line from the present speaker. Returns once the engine has stored it."""
        line = line.strip()
        if command := _COMMAND.fullmatch(line):
            await self._command(command[1].lower(), command[2] or "")
        elif line:
            ref = MessageRef(THREAD.place, uuid4().hex)
            await self._send(Incoming(ref, THREAD, self.speaker.person, line, time.time(), mentions_bot=True))

    async def _command(self, command: str, argument: str) -> None:
        people = self.directory.people
        if command == "/help":
            await self.screen.note(HELP)
        elif command != "/as":
            await self._press(command, argument)
        elif argument.lower() in people:
            self.speaker = people[argument.lower()]
        else:
            await self.screen.note(f"/as takes one of: {', '.join(people)}.")

    async def _press(self, command: str, argument: str) -> None:
        """The argument is a card's number or, for a form, the text, after the number if several wait."""
        offers = [(waiting, button) for waiting in self.buttons if (button := waiting.button(command))]
        number, text = argument, ""
        if offers and offers[0][1].value.startswith(FORM):
            first, _, rest = argument.partition(" ")
            number, text = (first, rest) if len(offers) > 1 and first.isdecimal() else ("", argument)
        offers = [(waiting, button) for waiting, button in offers if number in ("", str(waiting.number))]
        if len({button.value for _, button in offers}) == 1:  # Copies of one card count as one.
            waiting, button = offers[0]
            await self._send(Click(uuid4().hex, waiting.thread, self.speaker.person, button.value, text))
        elif offers:
            choices = " or ".join(f"{command} {waiting.number}" for waiting, _ in offers)
            await self.screen.note(f"Several cards are waiting. Type {choices}.")
        else:
            typed = f"{command} {argument}".strip()
            await self.screen.note(f"Nothing is waiting for {typed}. /help lists the commands.")

    async def _send(self, event: Incoming | Click) -> None:
        if self._sink is None:
            await self.screen.note("Not sent: the agent is not running.")
            return
        try:
            await self._sink.receive(event)
        except Exception:  # Whatever kept it from being stored, only the person can send it again.
            log.exception("A typed line was not stored")
            await self.screen.note("That was not stored. Please send it again.")

    def fits(self, text: str) -> bool:
        return True

    async def open(self, thread: Thread, title: str) -> None:
        """All threads share the one screen."""

    async def post(self, thread: Thread, post: Post, key: str) -> MessageRef:
        await self._show(key, thread, post)
        return MessageRef(thread.place, key)

    async def find(self, thread: Thread, post: Post, key: str, since: float) -> MessageRef | None:
        # What an earlier run printed is not on this run's screen, unless it has buttons.
        return MessageRef(thread.place, key) if key in self._shown else None

    async def edit(self, ref: MessageRef, post: Post | None) -> bool:
        if ref.id not in self._shown:
            return False
        if post:
            waiting = self.buttons.get(ref.id)
            await self._show(ref.id, waiting.thread if waiting else THREAD, post)
        else:
            self.buttons.drop(ref.id)
            await self.screen.remove(ref.id, self._shown.pop(ref.id))
            redraw_prompt()
        return True

    async def _show(self, id: str, thread: Thread, post: Post) -> None:
        if post.buttons:
            self._shown[id] = self.buttons.put(id, thread, post).number
        else:
            self.buttons.drop(id)
        await self.screen.show(id, post, self._shown.setdefault(id, 0))
        if post.draft:
            redraw_prompt()

    async def mark(self, ref: MessageRef, sign: Sign) -> None:
        await self.screen.note(_SIGNS[sign])

    async def whisper(self, click: Click, text: str) -> None:
        speaker = await self.directory.speaker(click.person, click.thread.place)
        await self.screen.whisper(render.label(speaker), text)
