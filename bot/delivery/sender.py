"""Sends what is in the outbox: in order for each thread, and never twice without saying so."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import Connection

from bot.delivery.connections import Connections
from bot.delivery.pacer import Pacer
from bot.domain import voice
from bot.domain.channel import Call, Channel, Refused, TryLater
from bot.domain.chat import MessageRef, Post
from bot.domain.people import Thread
from bot.domain.workers import Workers, backoff, nap
from bot.store import conversations, outbox
from bot.store.database import Database
from bot.store.outbox import Due
from bot.store.signals import DraftSent, PostDue, emit

log = logging.getLogger(__name__)

PATIENCE = 20
"""Failures, while the platform is connected, before a post stops holding up those behind it."""
SOON_SECONDS = 0.05
Record = Callable[[Connection], object]
"""The transaction that records what came of an attempt."""


@dataclass(slots=True)
class _Doubt:
    """A post that may be on the platform already."""

    since: float | None = None
    failures: int = 0


class Sender:
    def __init__(
        self, db: Database, connections: Connections, pacer: Pacer, data_dir: Path, now: Callable[[], float]
    ) -> None:
        self._pacer = pacer
        self._data_dir = data_dir
        self._db = db
        self._connections = connections
        self._now = now
        self._doubts: dict[str, _Doubt] = {}
        self._heads: dict[PostDue, Due] = {}
        self._draining: set[PostDue] = set()
        self.lanes: Workers[PostDue] = Workers("delivery", self._drain)
        self.soon: Workers[PostDue] = Workers("delayed delivery", self._wake_soon)
        self.on_undelivered: Callable[[Connection, int, float], None] = lambda *_: None
        """Gets the conversation, and when the post was written."""

    async def recover(self) -> None:
        """Call once, before any platform connects."""
        self._doubt(await self._db.run(outbox.in_doubt))

    def _doubt(self, keys: set[str]) -> None:
        for key in keys:
            self._doubts.setdefault(key, _Doubt())

    def take_over(self, lane: PostDue, due: Due) -> None:
        """Only for a lane that is about to start: one that is at work may have sent the post by now."""
        if lane in self.lanes and lane not in self._draining:
            self._heads[lane] = due

    async def _wake_soon(self, lane: PostDue, _woken: asyncio.Event) -> None:
        await asyncio.sleep(SOON_SECONDS)
        self.lanes.wake(lane)

    async def _drain(self, lane: PostDue, woken: asyncio.Event) -> None:
        self._draining.add(lane)  # After a failure it stays so, and the next try reads for itself.
        due = await self._first(lane)
        while due and await self._connections.started(lane.recipient or due.place):
            if (wait := due.not_before - self._now()) > 0:
                await nap(wait, woken)
                record: Record = _nothing
            else:
                record = await self._attempt(lane, due)
            woken.clear()
            due = await self._go_on(lane, record)
        self._draining.remove(lane)

    async def _first(self, lane: PostDue) -> Due | None:
        return self._heads.pop(lane, None) or await self._db.run(outbox.next_due, lane)

    async def _go_on(self, lane: PostDue, record: Record) -> Due | None:
        return await self._db.run(_record_and_go_on, record, lane)

    async def _attempt(self, lane: PostDue, due: Due) -> Record:
        channel, began = self._connections.of(lane.recipient or due.place), self._now()
        self._pacer.spend(channel.live.allowances(Call.POST, Thread(due.place, due.thread or "")))
        if due.post and (draft := due.message):
            if await _replaces(channel, draft, due.post):
                self._doubts.pop(due.key, None)
                return lambda conn: outbox.drop(conn, due)
            return lambda conn: outbox.post_anew(conn, lane, due, draft)
        doubt = self._doubts.pop(due.key, None)
        try:
            message = await self._send(channel, lane, due, doubt)
        except Refused as refusal:
            return self._give_up(lane, due, str(refusal))
        except Exception as error:  # noqa: BLE001 - whatever it was, the platform may have acted
            doubt = doubt or _Doubt(began)
            if isinstance(error, TryLater):
                seconds = error.seconds
            else:
                log.warning("A post to %s may have failed, and will be checked: %r", due.place, error)
                doubt.failures += (
                    doubt.failures < PATIENCE // 2 or channel.platform in self._connections.online
                )
                seconds = backoff(doubt.failures)
            if doubt.failures >= PATIENCE:
                return self._give_up(lane, due, type(error).__name__)
            self._doubts[due.key] = doubt
            until = self._now() + seconds
            return lambda conn: _postpone(conn, lane, due, until)
        return self._delivered(lane, due, message, began, bool(doubt))

    def _delivered(
        self, lane: PostDue, due: Due, message: MessageRef | None, at: float, doubted: bool
    ) -> Record:
        return lambda conn: _sent(conn, lane, due, message, at, doubted=doubted)

    async def _send(
        self, channel: Channel, lane: PostDue, due: Due, doubt: _Doubt | None
    ) -> MessageRef | None:
        """Returns the message, if it is a new one."""
        if due.message:
            await channel.edit(due.message, due.revision)
            return None
        if due.is_retracted and not doubt:
            return None
        thread, post = await _destination(channel, lane, due), due.post and self._with_file(due.post)
        if post and doubt:
            try:
                if found := await channel.find(thread, post, due.key, doubt.since or due.created_at):
                    return found
            except Refused:
                post = _marked_as_repeat(channel, post)
        return await channel.post(thread, post, due.key) if post and not due.is_retracted else None

    def _with_file(self, post: Post) -> Post:
        if not (post.file and post.file.path):
            return post
        if not (path := self._data_dir / post.file.path).is_file():
            raise Refused("file_erased")
        return replace(post, file=replace(post.file, path=path))

    def _give_up(self, lane: PostDue, due: Due, reason: str) -> Record:
        log.error("A post to %s was not delivered: %s", lane.recipient or f"{due.place}/{due.thread}", reason)
        now = self._now()

        def record(conn: Connection) -> None:
            _failed(conn, lane, due, reason, now)
            if due.post and not (due.is_progress or lane.recipient or due.post.text == voice.UNDELIVERED):
                self.on_undelivered(conn, lane.conversation, due.created_at)

        return record


async def _replaces(channel: Channel, draft: MessageRef, answer: Post) -> bool:
    """Tried once: an answer does not wait for the rate limit on edits."""
    try:
        return await channel.edit(draft, answer)
    except Exception as error:  # noqa: BLE001 - whether or not it landed, the draft is then deleted
        log.info("An answer could not replace its draft, and is posted anew: %r", error)
        return False


async def _destination(channel: Channel, lane: PostDue, due: Due) -> Thread:
    if lane.recipient:
        return Thread(await channel.directory.direct(lane.recipient))
    thread = Thread(due.place, due.thread or "")
    try:
        await channel.open(thread, due.title)
    except Refused:  # Some places have no threads. Their top level has the same readers.
        return Thread(due.place)
    return thread


def _marked_as_repeat(channel: Channel, post: Post) -> Post:
    text = f"{post.text}\n\n{voice.POSSIBLE_REPEAT}"
    return replace(post, text=text) if channel.fits(text) else post


def _nothing(_conn: Connection) -> None:
    pass


def _record_and_go_on(conn: Connection, record: Record, lane: PostDue) -> Due | None:
    record(conn)
    return outbox.next_due(conn, lane)


def _sent(
    conn: Connection, lane: PostDue, due: Due, message: MessageRef | None, now: float, *, doubted: bool
) -> None:
    _tell_the_turn(conn, lane, due, message)
    if message:
        if doubted and not due.is_progress:
            outbox.spare(conn, lane, message)
        outbox.posted(conn, due, message)
        if due.thread is None and not lane.recipient:
            conversations.open_at(conn, lane.conversation, Thread(due.place, message.id))
            outbox.add(conn, lane.conversation, None, now)
    elif due.revision:
        outbox.edited(conn, due)
    else:
        outbox.drop(conn, due)


def _tell_the_turn(conn: Connection, lane: PostDue, due: Due, message: MessageRef | None) -> None:
    if due.is_progress and due.post:
        emit(conn, DraftSent(lane.conversation, due.key, message))


def _postpone(conn: Connection, lane: PostDue, due: Due, until: float) -> None:
    outbox.postpone(conn, due, until)
    _tell_the_turn(conn, lane, due, None)
    if due.label and due.is_progress and due.post:  # The rate limit is better spent on answers.
        outbox.revise(conn, due.label, None)


def _failed(conn: Connection, lane: PostDue, due: Due, reason: str, now: float) -> None:
    outbox.fail(conn, due, reason)
    _tell_the_turn(conn, lane, due, None)
    if lane.recipient and not due.label:  # A reminder or notice, which no thread is waiting for.
        return
    if due.post and not due.is_progress and due.post.text not in (voice.UNDELIVERED, voice.CARD_UNDELIVERED):
        outbox.say_once(
            conn, lane.conversation, voice.CARD_UNDELIVERED if lane.recipient else voice.UNDELIVERED, now
        )
