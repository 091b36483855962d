"""Which code a button reaches. Its value is `verb:part:part`, and comes from the client."""

import logging
from dataclasses import replace

from sqlalchemy import Connection

from bot.conversations.arriving import intake
from bot.conversations.commanding import spending, stopping
from bot.conversations.feature import Act, Pressed
from bot.conversations.holding import deciding, editing, eliciting, granting, offers
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.chat import EDIT_FORM, FORM, Click, Incoming, MessageRef
from bot.domain.people import Speaker, Thread
from bot.store.actions import Decision

log = logging.getLogger(__name__)


async def prepare(services: Services, click: Click, speaker: Speaker, sent_at: float) -> Act:
    verb, *parts = click.value.removeprefix(FORM).split(":")
    for feature in services.features:
        if verb in feature.buttons:
            return await feature.buttons[verb](services, Pressed(click, speaker, parts))
    decision = Decision(speaker, click.thread.place)
    if click.value.startswith(EDIT_FORM):
        return await _edit(services, click, decision)
    if click.value.startswith("dm:") and _is_id(parked := click.value.removeprefix("dm:")):
        return await _go_to_dm(services, int(parked), speaker)
    return lambda conn: _press(conn, click, sent_at, decision, services)


async def _edit(services: Services, click: Click, decision: Decision) -> Act:
    edit = await editing.propose(services, click.value.removeprefix(EDIT_FORM), decision.by, click.text)
    if isinstance(edit, str):
        return lambda _: edit
    return lambda conn: editing.apply(conn, *edit, decision, services.now())


async def _go_to_dm(services: Services, parked: int, speaker: Speaker) -> Act:
    try:
        place = await services.connections.of(speaker.person).directory.direct(speaker.person)
    except Exception as error:  # noqa: BLE001 - they can press again, or write there themselves
        log.info("A DM could not be opened: %r", error)
        return lambda _: voice.NO_DM
    return lambda conn: _move_to_dm(conn, parked, speaker, Thread(place), services)


def _press(
    conn: Connection, click: Click, sent_at: float, decision: Decision, services: Services
) -> str | None:
    speaker, now = decision.by, services.now()
    match click.value.removeprefix(FORM).split(":"):
        case [verb, action, *choice] if verb in deciding.VERBS:
            typed = replace(decision, answer="".join(choice) or click.text.strip())
            return deciding.press(conn, verb, action, typed, services.policy, now)
        case ["stop", conversation, request] if _is_id(conversation):
            return stopping.stop(conn, int(conversation), request, speaker, sent_at, now)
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
