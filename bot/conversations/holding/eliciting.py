"""A question from inside a running call. Unlike every other card, it waits in memory and survives nothing."""

import asyncio
import json
from collections.abc import Sequence
from secrets import token_hex

from sqlalchemy import Connection

from bot.conversations.holding.card_view import choice_buttons
from bot.conversations.services import Services
from bot.domain import voice
from bot.domain.chat import FORM, Post
from bot.domain.people import Speaker
from bot.domain.voice import tools as words
from bot.domain.workers import nap
from bot.store import inbox, outbox, turns
from bot.store.signals import Notice, emit

VERB = "reply"
SECONDS = 300
LOOK_SECONDS = 1
"""At the latest, since the notice of an answer through another replica may be lost."""
_TYPED, _SKIPPED = "typed", "skip"
_LONGEST_ANSWER = 1000


async def ask(
    services: Services, turn: turns.TurnRecord, source: str, question: str, choices: Sequence[str]
) -> str | None:
    id, question = token_hex(8), services.clean(question)
    value, name = f"{VERB}:{turn.id}:{turn.tries}:{id}", turn.speaker.name
    labels = [voice.shorten(services.clean(choice).strip() or "?", 70) for choice in choices]
    buttons = choice_buttons(
        labels, value, None if choices else f"{FORM}{value}:{_TYPED}", f"{value}:{_SKIPPED}"
    )
    card = Post(words.asks(source, name, question), buttons=buttons, notify=(turn.speaker.person,))
    verdict = words.NO_ANSWER
    try:
        await services.db.run(outbox.add, turn.conversation, card, services.now(), label=_label(id))
        choice, typed = json.loads(await asyncio.wait_for(_reply(services, id), SECONDS))
        chosen: str | None = (
            {str(n): c for n, c in enumerate(choices)}.get(choice) if choices else typed or None
        )
        verdict = voice.SKIPPED if chosen is None else voice.answered(services.clean(chosen))
        return chosen
    except TimeoutError:
        return None
    finally:
        services.db.send(lambda conn: inbox.finish(conn, inbox.find(conn, _label(id))))
        services.db.send(outbox.revise, _label(id), Post(words.asks(source, name, question, verdict)))


async def _reply(services: Services, id: str) -> str:
    answered = asyncio.Event()
    with services.listening(_label(id), lambda _: answered.set()):
        while not (found := await services.db.run(inbox.find, _label(id))):
            await nap(LOOK_SECONDS, answered)
            answered.clear()
    if not found[0].text:  # It was erased.
        raise TimeoutError
    return found[0].text


def answer(
    conn: Connection, turn: int, tries: str, id: str, by: Speaker, choice: str, typed: str
) -> str | None:
    """Returns what only the person who pressed should see."""
    asking = turns.find(conn, turn)
    if not asking or asking.speaker.person != by.person:
        return voice.NOT_YOUR_QUESTION
    if asking.state is not turns.State.RUNNING or str(asking.tries) != tries:
        outbox.revise(conn, _label(id), Post(words.NOT_WAITING))
        return words.NOT_WAITING
    if choice == _TYPED and not typed.strip():
        return voice.EMPTY_ANSWER
    if len(typed) > _LONGEST_ANSWER:
        return words.answer_too_long(_LONGEST_ANSWER)
    if not inbox.find(conn, key := _label(id)):
        reply, at = json.dumps([choice, typed.strip()]), asking.began_at
        inbox.add(conn, key, asking.conversation, inbox.Kind.LATER, inbox.State.PARKED, by.person, reply, at)
        emit(conn, Notice(key))
    return None


def _label(id: str) -> str:
    return f"{VERB}:{id}"
