"""What bypasses the queue: clicks and urgent commands. Each is judged at its sender's present tier."""

import asyncio
import json
import logging
from dataclasses import replace

from sqlalchemy import Connection

from bot.conversations import cards, commands, offers, slash, stopping
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.chat import COMMAND, FORM, Click
from bot.domain.people import Speaker, Thread, Tier
from bot.policy.decide import may_decide
from bot.store import actions, conversations, inbox, outbox
from bot.store.actions import Decision, State
from bot.store.inbox import Item

log = logging.getLogger(__name__)


async def handle(services: Services, id: int, _woken: asyncio.Event) -> None:
    found = await services.db.run(_load, id)
    if not found:
        return
    item, place = found
    speaker = await services.people.speaker(item.person, place)
    if item.kind is inbox.Kind.COMMAND:
        await services.db.run(_command, item, speaker, services, services.now())
    elif answer := await services.db.run(_press, item, speaker, services, services.now()):
        try:
            await services.connections.of(place).whisper(_click(item), answer)
        except Exception as error:  # noqa: BLE001 - the card itself shows how things stand
            log.info("A click could not be answered: %r", error)


def _click(item: Item) -> Click:
    id, place, thread, value, text = json.loads(item.text)
    return Click(id, Thread(place, thread), item.person, value, text)


def _load(conn: Connection, id: int) -> tuple[Item, str] | None:
    item = inbox.get(conn, id)
    if not item or item.state is not inbox.State.URGENT:
        return None
    where = conversations.get(conn, item.conversation) if item.conversation else _click(item).thread
    return item, where.place


def _claim(conn: Connection, item: Item, speaker: Speaker) -> bool:
    return inbox.move(conn, item, inbox.State.DONE, text="", source=None) and speaker.tier is not Tier.BLOCKED


def _command(conn: Connection, item: Item, speaker: Speaker, services: Services, now: float) -> None:
    if _claim(conn, item, speaker) and item.conversation:
        conversation = conversations.get(conn, item.conversation)
        if conversation.direct and speaker.tier is Tier.GUEST:
            outbox.say_once(conn, conversation.id, voice.NO_GUEST_DMS, now)
        else:
            commands.execute(conn, commands.Invocation(conversation, speaker, item, services, now))


def _press(conn: Connection, item: Item, speaker: Speaker, services: Services, now: float) -> str | None:
    """Returns what only the person who clicked should see."""
    if not _claim(conn, item, speaker):
        return None
    click = _click(item)
    if click.value == COMMAND:
        return slash.run(conn, click, item, speaker, services)
    decision = Decision(speaker, click.thread.place)
    if click.value.startswith(FORM):
        answer = replace(decision, answer=click.text.strip())
        return _decide(conn, click.value.removeprefix(FORM), State.APPROVED, answer, now, answers=True)
    match click.value.split(":"):
        case ["choose", action, number] if _is_id(number):
            answer = replace(decision, answer=_choice(conn, action, int(number)))
            return _decide(conn, action, State.APPROVED, answer, now, answers=True)
        case [("approve" | "deny") as choice, action]:
            state = State.APPROVED if choice == "approve" else State.DENIED
            return _decide(conn, action, state, decision, now)
        case ["stop", conversation, request] if _is_id(conversation):
            return stopping.stop(conn, int(conversation), request, speaker, item.sent_at, now)
        case ["go", parked] if _is_id(parked):
            return offers.accept(conn, int(parked), speaker.person, now)
    return voice.BUTTON_SPENT


def _is_id(text: str) -> bool:
    return text.isdecimal() and len(text) < 19


def _choice(conn: Connection, id: str, number: int) -> str:
    action = actions.get(conn, id)
    choices = action.call.arguments.get("choices", []) if action and action.call.is_question else []
    return "".join(choices[number : number + 1])


def _decide(
    conn: Connection, id: str, state: State, decision: Decision, now: float, *, answers: bool = False
) -> str | None:
    cards.expire_overdue(conn, now)
    action = actions.get(conn, id)
    if not action:
        return voice.CARD_GONE
    if action.state is not State.PENDING:
        return voice.too_late(cards.verdict(action))
    if not may_decide(action.call.approver, decision.by, action.requester.person):
        return (
            voice.NOT_YOUR_QUESTION if action.call.is_question else voice.cannot_decide(action.call.approver)
        )
    if state is State.APPROVED and answers != action.call.is_question:
        return voice.BUTTON_SPENT
    if answers and not decision.answer:
        return voice.EMPTY_ANSWER
    cards.settle(conn, action, state, decision)
    return None
