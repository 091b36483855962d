"""What bypasses the queue: clicks and urgent commands. Each is judged at its sender's present tier."""

import asyncio
import logging
from dataclasses import replace

from sqlalchemy import Connection

from bot.conversations.arriving import buttons, intake, slash
from bot.conversations.commanding import commands
from bot.conversations.feature import Act, Asker, Invocation
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.chat import COMMAND, Click
from bot.domain.people import Speaker, Tier
from bot.domain.workers import Workers
from bot.store import conversations, inbox, outbox, web
from bot.store.inbox import Item

log = logging.getLogger(__name__)


class Controls:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._clicks: dict[int, Item] = {}
        self.workers: Workers[int] = Workers("control", self._handle)

    def clicked(self, item: Item) -> None:
        """A click that has just been stored need not be read back."""
        self._clicks[item.id] = item

    async def _handle(self, id: int, _woken: asyncio.Event) -> None:
        services = self._services
        item = self._clicks.pop(id, None) or await services.db.run(inbox.get, id)
        if not item or item.state is not inbox.State.URGENT:
            return
        if item.kind is inbox.Kind.CLICK:
            await _click(services, item)
        else:
            await services.db.run(_once, item, await _prepare_command(services, item))


async def _click(services: Services, item: Item) -> None:
    click = intake.click_of(item)
    if answer := await services.db.run(_once, item, await _prepare_click(services, item, click)):
        try:
            await services.connections.of(click.thread.place).whisper(click, answer)
        except Exception as error:  # noqa: BLE001 - the card itself shows how things stand
            log.info("A click could not be answered: %r", error)


async def _prepare_click(services: Services, item: Item, click: Click) -> Act:
    """Some take look-ups, which no transaction may wait for."""
    speaker = item.bounds.cap(await services.people.speaker(item.person, click.thread.place))
    if speaker.tier is Tier.BLOCKED:
        return lambda _: None
    if click.value != COMMAND:
        return await buttons.prepare(services, click, speaker, item.sent_at)
    conversation = await services.db.run(conversations.find, click.thread)
    if act := await _look_up(
        slash.typed(click), Asker(speaker, click.thread, conversation, "", private=True), services
    ):
        return lambda conn: act(conn) or voice.DONE
    return lambda conn: slash.run(conn, click, item, speaker, services)


async def _prepare_command(services: Services, item: Item) -> Act:
    assert item.conversation
    conversation = await services.db.run(conversations.get, item.conversation)
    speaker = item.bounds.cap(await services.people.speaker(item.person, conversation.place))
    if speaker.tier is Tier.BLOCKED:
        return lambda _: None
    act = await _look_up(
        item.text, Asker(speaker, conversation.address, conversation, "", private=False), services
    )
    return lambda conn: _command(conn, item, speaker, services, act)


def _once(conn: Connection, item: Item, act: Act) -> str | None:
    if not inbox.move(conn, item, inbox.State.DONE, text="", source=None):
        return None
    answer = act(conn)
    web.answer_click(conn, item, answer)
    return answer


def _command(
    conn: Connection, item: Item, speaker: Speaker, services: Services, prepared: Act | None
) -> None:
    assert item.conversation
    conversation, now = conversations.get(conn, item.conversation), services.now()
    if conversation.direct and speaker.tier is Tier.GUEST:
        outbox.say_once(conn, conversation.id, voice.NO_GUEST_DMS, now)
    elif not prepared:
        commands.execute(conn, Invocation(conversation, speaker, item, services, now))
    elif answer := prepared(conn):
        outbox.say(conn, conversation.id, answer, now)


async def _look_up(typed: str, asker: Asker, services: Services) -> Act | None:
    parsed = commands.parse(typed, services.commands)
    looks_up = parsed and services.commands[parsed[0]].looks_up
    return await looks_up(services, replace(asker, text=parsed[1])) if parsed and looks_up else None
