"""What bypasses the queue: clicks and urgent commands. Each is judged at its sender's present tier."""

import asyncio
import json
import logging
from dataclasses import replace

from sqlalchemy import Connection

from bot.conversations import (
    commands,
    deciding,
    editing,
    eliciting,
    granting,
    intake,
    offers,
    slash,
    spending,
    stopping,
)
from bot.conversations.feature import Act, Asker, Invocation, Pressed
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.chat import COMMAND, EDIT_FORM, FORM, Click, Incoming, MessageRef
from bot.domain.people import Speaker, Thread, Tier
from bot.store import conversations, inbox, outbox, web
from bot.store.actions import Decision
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
            await services.connections.of(place).whisper(_click(item), answer)
        except Exception as error:  # noqa: BLE001 - the card itself shows how things stand
            log.info("A click could not be answered: %r", error)


def _click(item: Item) -> Click:
    id, place, thread, value, text = json.loads(item.text)
    return Click(id, Thread(place, thread), item.person, value, text)


def _load(conn: Connection, id: int) -> tuple[Item, Thread, Conversation | None] | None:
    item = inbox.get(conn, id)
    if not item or item.state is not inbox.State.URGENT:
        return None
    if item.conversation:
        conversation = conversations.get(conn, item.conversation)
        return item, conversation.address, conversation
    thread = _click(item).thread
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
    click = _click(item)
    if click.value == COMMAND and (act := await _look_up(slash.typed(click), asker, services)):
        return lambda conn: act(conn) or voice.DONE
    verb, *parts = click.value.removeprefix(FORM).split(":")
    for feature in services.features:
        if verb in feature.buttons:
            return await feature.buttons[verb](services, Pressed(click, speaker, parts))
    decision = Decision(speaker, click.thread.place)
    if click.value.startswith(EDIT_FORM):
        edit = await editing.propose(services, click.value.removeprefix(EDIT_FORM), decision, click.text)
        return lambda conn: (
            edit if isinstance(edit, str) else editing.apply(conn, *edit, decision, services.now())
        )
    if click.value.startswith("dm:") and _is_id(parked := click.value.removeprefix("dm:")):
        try:
            place = await services.connections.of(click.person).directory.direct(click.person)
        except Exception as error:  # noqa: BLE001 - they can press again, or write there themselves
            log.info("A DM could not be opened: %r", error)
            return lambda _: voice.NO_DM
        return lambda conn: _move_to_dm(conn, int(parked), speaker, Thread(place), services)
    return lambda conn: _press(conn, click, item, decision, services)


def _press(conn: Connection, click: Click, item: Item, decision: Decision, services: Services) -> str | None:
    speaker, now = decision.by, services.now()
    if click.value == COMMAND:
        return slash.run(conn, click, item, speaker, services)
    match click.value.removeprefix(FORM).split(":"):
        case [verb, action, *choice] if verb in deciding.VERBS:
            typed = replace(decision, answer="".join(choice) or click.text.strip())
            return deciding.press(conn, verb, action, typed, services.policy, now)
        case ["stop", conversation, request] if _is_id(conversation):
            return stopping.stop(conn, int(conversation), request, speaker, item.sent_at, now)
        case [eliciting.VERB, turn, tries, question, choice] if _is_id(turn):
            return eliciting.answer(conn, int(turn), tries, question, speaker, choice, click.text)
        case ["go", parked] if _is_id(parked):
            return offers.accept(conn, int(parked), speaker.person, now)
        case ["revoke", conversation, grant] if _is_id(conversation):
            return granting.revoke(conn, int(conversation), grant, speaker, now)
        case ["raise", parked, turn] if _is_id(parked) and (_is_id(turn) or not turn):
            return spending.raise_limit(conn, int(parked), int(turn) if turn else None, speaker, services)
    return voice.BUTTON_SPENT


def _is_id(text: str) -> bool:
    return text.isdecimal() and len(text) < 19


def _move_to_dm(
    conn: Connection, parked: int, speaker: Speaker, dm: Thread, services: Services
) -> str | None:
    if isinstance(item := offers.find(conn, parked, speaker.person), str):
        return item
    offers.retract(conn, item, voice.MOVED_TO_DM)
    now = services.now()
    message = Incoming(
        MessageRef.nowhere(f"moved-{item.id}"),
        dm,
        item.person,
        item.text,
        now,
        direct=True,
        bounds=item.bounds,
    )
    intake.take_message(conn, message, services, now)
    return None
