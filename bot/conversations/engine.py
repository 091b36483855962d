"""Takes events from the channels, and wakes whichever worker a commit has given something to do."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from bot.conversations import home
from bot.conversations.arriving import intake
from bot.conversations.arriving.catch_up import CatchUp
from bot.conversations.arriving.controls import Controls
from bot.conversations.arriving.signs import Signs
from bot.conversations.running.runner import Runner
from bot.conversations.services import Services
from bot.conversations.upkeep import Upkeep
from bot.delivery.sender import Sender
from bot.domain.channel import Channel
from bot.domain.chat import Changed, Click, Incoming, Post
from bot.domain.workers import Workers
from bot.store import inbox, outbox, signals, switches, turns
from bot.store.database import StoreUnavailable

log = logging.getLogger(__name__)


class Engine:
    def __init__(self, services: Services, config: Path | None = None) -> None:
        """`config` is the file to watch for changes."""
        self._upkeep = Upkeep(services, config, self._announce)
        self._services = services
        self._signs = Signs(services)
        self._runner = self._new_runner()
        self._sender = self._new_sender()
        self._sender.on_undelivered = self._undelivered
        self._catch_up = CatchUp(services, self.receive)
        self._controls = Controls(services)
        self._busy: list[Workers[Any]] = [
            self._controls.workers,
            self._runner.workers,
            self._sender.soon,
            self._sender.lanes,
            self._signs.workers,
        ]
        services.db.on_signal = self._dispatch

    def _new_runner(self) -> Runner:
        return Runner(self._services, self._signs)

    def _new_sender(self) -> Sender:
        s = self._services
        return Sender(s.db, s.connections, s.pacer, s.settings.data_dir, s.now)

    def _undelivered(self, conn: Connection, conversation: int, written_at: float) -> None:
        for feature in self._services.features:
            if feature.undelivered:
                feature.undelivered(conn, self._services, conversation, written_at)

    async def recover(self) -> None:
        """Take up what the last process left unfinished. Call before any channel runs."""
        await self._services.db.run(self._services.budgets.load)
        await self._sender.recover()
        await self._announce()
        self._upkeep.start()

    async def run_channel(self, channel: Channel) -> None:
        """Until cancelled."""
        await channel.run(self)

    async def _announce(self) -> None:
        for part in (outbox, turns, inbox):
            await self._services.db.run(part.announce_unfinished)
        self._upkeep.cards_changed()

    async def receive(self, event: Incoming | Changed | Click) -> None:
        try:
            await self._store(event)
        except StoreUnavailable as error:
            log.error("An event was not stored (%s). The history will be read again.", error)
            self._catch_up.gap(event.platform if isinstance(event, Changed) else event.thread.platform)
            raise

    async def _store(self, event: Incoming | Changed | Click) -> None:
        """Reaches the database before its first wait, which keeps overlapping calls in order."""
        services = self._services
        if isinstance(event, Changed):
            await services.db.attempt(
                intake.take_change,
                replace(event, text=event.text and services.clean(event.text)),
                services,
                services.now(),
            )
        elif services.people.is_blocked(event.person):
            return
        elif isinstance(event, Click):
            await services.db.attempt(
                intake.take_click, replace(event, text=services.clean(event.text)), services.now()
            )
        else:
            message, crowded = self._cleaned(event), self._runner.slots.full_for(event.person)
            taken = await services.db.attempt(
                intake.take_message, message, services, services.now(), crowded=crowded
            )
            if taken.sign:
                self._signs.mark(event.thread.place, event.ref, taken.sign)
            if taken.active_before:
                self._catch_up.stirred(event.thread, taken.active_before)

    def _cleaned(self, message: Incoming) -> Incoming:
        clean = self._services.clean
        return replace(
            message,
            text=clean(message.text),
            quoted=message.quoted and clean(message.quoted),
            bot=message.bot and clean(message.bot),
            attachments=tuple(replace(file, name=clean(file.name)) for file in message.attachments),
        )

    async def home(self, person: str, place: str) -> Sequence[Post]:
        return await home.page(self._services, person, place)

    def connected(self, platform: str) -> None:
        log.info("Connected to %s.", platform)
        self._services.connections.connected(platform)
        self._catch_up.listening.add(platform)
        self._catch_up.gap(platform)
        self._upkeep.connected()

    def disconnected(self, platform: str) -> None:
        self._services.connections.disconnected(platform)
        self._catch_up.listening.discard(platform)

    def _dispatch(self, signal: signals.Signal) -> None:
        match signal:
            case signals.WorkWaiting(conversation):
                self._runner.workers.wake(conversation)
            case signals.NextInLine(conversation=idle, item=request):
                self._runner.next_in_line(idle, request)
            case signals.FollowUp(conversation=settled, person=person):
                self._runner.follows_up(settled, person)
            case signals.PostDueSoon(lane):
                self._sender.soon.wake(lane)
            case signals.PostDue():
                self._sender.lanes.wake(signal)
            case signals.NextPost(lane=lane, due=due):
                self._sender.take_over(lane, due)
            case signals.DraftSent():
                self._runner.draft_sent(signal)
            case signals.UrgentWaiting(item):
                self._controls.workers.wake(item)
            case signals.Clicked(item=click):
                self._controls.clicked(click)
            case signals.StopAsked():
                self._runner.stop(signal)
            case signals.CardOpened():
                self._upkeep.cards_changed()
            case signals.Switched(key, value):
                self._services.budgets.switches[key] = value
                if key == switches.PAUSED and not value:
                    self._upkeep.resumed()
            case signals.Spent(day, payer, dollars):
                self._services.budgets.hear(day, payer, dollars)
            case signals.Erased(conversation):
                self._runner.forget(conversation)
            case signals.Notice():
                self._services.hear(signal)

    async def idle(self) -> None:
        """Until nothing is queued, running or unsent."""
        while any(self._busy):
            for workers in self._busy:
                await workers.idle()

    async def drain(self, seconds: float) -> None:
        """Let running turns end and their posts go out. What is left resumes at the next start."""
        self._runner.draining = True
        await self._catch_up.close()
        try:
            await asyncio.wait_for(self.idle(), seconds)
        except TimeoutError:
            log.warning("Work was still in progress after %g s. It resumes at the next start.", seconds)

    async def close(self) -> None:
        await asyncio.gather(
            self._catch_up.close(),
            *(workers.close() for workers in (*self._busy, self._upkeep.jobs)),
        )


def engine_for(services: Services, config: Path | None = None) -> Engine:
    if not services.db.shared:
        return Engine(services, config)
    from bot.conversations.replica.engine import Replica

    return Replica(services, config)
