"""The draft: a turn's answer as it is written, its step and its Stop button. A quick turn never gets one.

A draft is a row in the outbox, so that one which a crash leaves behind is tidied away. Its updates are not.
"""

import asyncio
import logging
import string
from contextlib import suppress
from dataclasses import dataclass
from secrets import token_hex

from sqlalchemy import Connection

from bot.conversations.running.turn import LiveTurn
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.channel import Call, TryLater
from bot.domain.chat import Button, Draft, MessageRef, Post
from bot.domain.workers import nap
from bot.store import outbox, turns
from bot.store.signals import DraftSent

log = logging.getLogger(__name__)

AFTER_SECONDS = 1
AFTER_TEXT_SECONDS = 0.12
TICK_SECONDS = 0.25
RETRY_SECONDS = 5
NO_ROOM_SECONDS = 2
UPDATE_GRACE_SECONDS = 0.3
"""The longest that an answer waits for an update that is on its way."""
OLD_SECONDS = 30
"""An edit notifies nobody, so an answer that begins later than this gets a draft of its own."""
_LEAST_PAGE, _LONGEST_PAGE = 200, 12_000
_WORD = string.ascii_letters + string.digits + string.punctuation


@dataclass(slots=True)
class _Shown:
    key: str
    post: Post
    moves: int
    since: float
    message: MessageRef | None = None
    certain: bool = True
    """False while an update may yet land, and so overwrite whatever is written after it."""


class Progress:
    def __init__(self, turn: LiveTurn, services: Services) -> None:
        self._turn = turn
        self._services = services
        self._channel = services.connections.of(turn.conversation.place)
        self._thread = turn.conversation.address
        self._label = f"{outbox.PROGRESS}{turn.record.id}"
        self._loop = asyncio.get_running_loop()
        self._woken = asyncio.Event()
        self._timers: list[asyncio.TimerHandle] = []
        self._task: asyncio.Task[None] | None = None
        self._shown: _Shown | None = None
        self._ended = False
        self._not_before = 0.0
        self._answer_began = 0.0
        self._written = self._visible = ""
        self._page = 0
        # A draft would become the post that opens a report, and nobody is waiting for one.
        if turn.conversation.thread is not None and turn.record.purpose is not turns.Purpose.REPORT:
            self._wake_in(AFTER_SECONDS)
            turn.on_answer = self._on_answer

    def sent(self, signal: DraftSent) -> None:
        if self._shown and self._shown.key == signal.key:
            self._shown.message = signal.message
            self._woken.set()
            if not signal.message:
                self._let_go()
                self._not_before = self._loop.time() + RETRY_SECONDS

    async def end(self) -> str | None:
        """Retract the draft with the turn's next commit. Returns its key, if the answer may replace it."""
        self._ended = True
        if self._task:
            self._woken.set()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._task, UPDATE_GRACE_SECONDS)
        if self._task or self._turn.resumed:
            self._turn.write(self._retract)
        shown = self._shown
        usable = shown and shown.message and shown.certain and shown.moves == self._turn.moves
        return shown.key if shown and usable and shown.post.text else None

    def close(self) -> None:
        for pending in (*self._timers, self._task):
            if pending:
                pending.cancel()
        self._let_go()
        # These point back here, which would keep the turn and its context until a full collection.
        self._timers, self._task, self._turn.on_answer = [], None, lambda: None

    def _on_answer(self) -> None:
        self._answer_began = self._loop.time()
        self._wake_in(AFTER_TEXT_SECONDS)

    def _wake_in(self, seconds: float) -> None:
        self._timers.append(self._loop.call_later(seconds, self._wake))

    def _wake(self) -> None:
        self._woken.set()
        if not self._task and not self._ended:
            self._task = asyncio.create_task(self._follow(), name=self._label)

    async def _follow(self) -> None:
        while not self._ended:
            self._woken.clear()
            try:
                await self._refresh()
            except Exception as error:  # noqa: BLE001 - progress may be dropped
                log.info("A draft was not updated: %r", error)
                self._not_before = self._loop.time() + RETRY_SECONDS
            await nap(max(TICK_SECONDS, self._not_before - self._loop.time()), self._woken)

    async def _refresh(self) -> None:
        shown = self._shown
        if shown and (shown.moves != self._turn.moves or self._answer_began - shown.since > OLD_SECONDS):
            self._drop()
        if self._loop.time() < self._not_before:
            return
        if self._shown and self._shown.message:
            await self._update(self._shown, self._shown.message)
        if not self._shown and not self._ended:
            self._start()

    def _start(self) -> None:
        if self._services.pacer.take(self._channel.live.allowances(Call.DRAFT, self._thread), lease=True):
            self._shown = _Shown(token_hex(12), self._post(), self._turn.moves, self._loop.time())
            self._services.db.send(self._add, self._shown.key, self._shown.post, self._services.now())
        else:
            self._not_before = self._loop.time() + NO_ROOM_SECONDS

    async def _update(self, shown: _Shown, message: MessageRef) -> None:
        pacer, live = self._services.pacer, self._channel.live
        allowances = live.allowances(Call.UPDATE, self._thread)
        if not pacer.has_room(allowances) or (post := self._post()) == shown.post:
            return
        pacer.spend(allowances)
        certain, shown.certain = shown.certain, False
        try:
            if await live.update(message, post):
                shown.post = post
            else:
                self._drop()
        except TryLater as later:
            pacer.pause(allowances, later.seconds)
        shown.certain = certain

    def _drop(self) -> None:
        self._let_go()
        self._services.db.send(self._retract)

    def _let_go(self) -> None:
        if self._shown:
            self._services.pacer.release(self._channel.live.allowances(Call.DRAFT, self._thread))
            self._shown = None

    def _post(self) -> Post:
        turn, text = self._turn, self._text()
        tool = turn.catalog.called(turn.pending[0].name) if turn.pending else None
        step = voice.running(tool.name, turn.step) if tool else "" if text and turn.pieces else voice.WORKING
        stop = Button(voice.STOP, f"stop:{turn.record.conversation}:{turn.record.request}")
        return Post(text, buttons=(stop,), draft=Draft(turn.speaker.person, step))

    def _text(self) -> str:
        """Without the last word, which may turn out to be the start of a secret or a ping."""
        text = "\n\n".join([*self._turn.remarks, "".join(self._turn.pieces)])
        if text != self._written:
            if not text.startswith(self._written):
                self._page = 0
            self._written = text
            self._visible = self._last_page(self._services.clean(text).rstrip(_WORD).rstrip())
        return self._visible

    def _last_page(self, text: str) -> str:
        """Once a message is full, the draft starts over from the latest paragraph, line or words."""
        starts = (self._page, text.rfind("\n\n"), text.rfind("\n"), len(text) - _LEAST_PAGE)
        for start in starts:
            self._page = max(start, self._page)
            page = text[self._page :].lstrip("\n")
            page = f"```\n{page}" if text.count("```", 0, self._page) % 2 else page
            if len(page) <= _LONGEST_PAGE and self._channel.fits(page):
                return page
        return ""

    def _add(self, conn: Connection, key: str, post: Post, now: float) -> None:
        if self._retract(conn):
            outbox.add(conn, self._turn.record.conversation, post, now, label=self._label, key=key)

    def _retract(self, conn: Connection) -> bool:
        """False if the turn, and so its draft, is another replica's by now."""
        if ours := turns.is_ours(conn, self._turn.record):
            outbox.revise(conn, self._label, None)
        return ours
