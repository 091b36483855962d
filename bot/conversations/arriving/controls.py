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
from bot.domain.chat import COMMAND
from bot.domain.people import Speaker, Thread, Tier
from bot.store import conversations, inbox, outbox, web
from bot.store.conversations import Conversation
from bot.store.inbox import Item

log = logging.getLogger(__name__)


async def handle(services: Services, id: int, _woken: asyncio.Event) -> None:
    found = await services.db.run(_load, id)
    if not found:
        return
    item, thread, conversation = found
    place = thread.place
    speaker = item.bounds.cap(await services.people.speaker(item.person, place))
    act = await _prepare(
        item, Asker(speaker, thread, conversation, "", item.kind is inbox.Kind.CLICK), services
    )
    if answer := await services.db.run(_once, item, act):
        try:
            await services.connections.of(place).whisper(intake.click_of(item), answer)
        except Exception as error:  # noqa: BLE001 - the card itself shows how things stand
            log.info("A click could not be answered: %r", error)


def _load(conn: Connection, id: int) -> tuple[Item, Thread, Conversation | None] | None:
    item = inbox.get(conn, id)
    if not item or item.state is not inbox.State.URGENT:
        return None
    if item.conversation:
        conversation = conversations.get(conn, item.conversation)
        return item, conversation.address, conversation
    thread = intake.click_of(item).thread
    return item, thread, conversations.find(conn, thread)


def _once(conn: Connection, item: Item, act: Act) -> str | None:
    if not inbox.move(conn, item, inbox.State.DONE, text="", source=None):
        return None
    answer = act(conn)
    web.answer_click(conn, item, answer)
    return answer


def _command(
    conn: Connection, item: Item, speaker: Speaker, services: Services, looked_up: Act | None
) -> None:
    assert item.conversation
    conversation, now = conversations.get(conn, item.conversation), services.now()
    if conversation.direct and speaker.tier is Tier.GUEST:
        outbox.say_once(conn, conversation.id, voice.NO_GUEST_DMS, now)
    elif not looked_up:
        commands.execute(conn, Invocation(conversation, speaker, item, services, now))
    elif answer := looked_up(conn):
        outbox.say(conn, conversation.id, answer, now)


async def _look_up(typed: str, asker: Asker, services: Services) -> Act | None:
    parsed = commands.parse(typed, services.commands)
    looks_up = parsed and services.commands[parsed[0]].looks_up
    return await looks_up(services, replace(asker, text=parsed[1])) if parsed and looks_up else None


async def _prepare(item: Item, asker: Asker, services: Services) -> Act:
    """Some take look-ups, which no transaction may wait for."""
    if (speaker := asker.speaker).tier is Tier.BLOCKED:
        return lambda _: None
    if item.kind is inbox.Kind.COMMAND:
        looked_up = await _look_up(item.text, asker, services)
        return lambda conn: _command(conn, item, speaker, services, looked_up)
    if (click := intake.click_of(item)).value != COMMAND:
        return await buttons.prepare(services, click, speaker, item.sent_at)
    if act := await _look_up(slash.typed(click), asker, services):
        return lambda conn: act(conn) or voice.DONE
    return lambda conn: slash.run(conn, click, item, speaker, services)
