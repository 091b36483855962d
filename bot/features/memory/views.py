"""Which memories belong in a conversation. No argument of the model's has a say in that."""

import logging
from dataclasses import replace

from bot.conversations.services import Services
from bot.conversations.turn import LiveTurn
from bot.domain import memory as scopes
from bot.domain.memory import TEAM, View
from bot.domain.people import Speaker
from bot.store.conversations import Conversation

log = logging.getLogger(__name__)


async def of_place(
    services: Services, speaker: Speaker, place: str, conversation: Conversation | None
) -> View | None:
    """None in doubt."""
    try:
        direct_with = (await services.connections.of(place).directory.place(place)).direct_with
        clearance = min(await services.people.known_clearance(place), speaker.tier)
    except Exception as error:  # noqa: BLE001 - any failure gives the same answer
        log.warning("%s could not be looked up, so it gets no memory: %r", place, error)
        return None
    own, here = scopes.of_person(speaker.person), scopes.of_place(place)
    if conversation and conversation.direct:
        if conversation.talker != speaker.person:
            return None
        return View((own, here, TEAM) if direct_with else (own, TEAM), clearance)
    return View((own, here, TEAM) if direct_with == speaker.person else (here, TEAM), clearance)


async def of_turn(turn: LiveTurn) -> View | None:
    view = await of_place(turn.services, turn.speaker, turn.place, turn.conversation)
    if view and turn.bounds.schedule:
        return replace(view, scopes=(scopes.of_schedule(turn.bounds.schedule, turn.place), *view.scopes))
    return view


def possible(turn: LiveTurn) -> tuple[str, ...]:
    """Every scope that the turn's view can have, without a look-up."""
    schedule = scopes.of_schedule(turn.bounds.schedule or "", turn.place)
    return scopes.of_person(turn.speaker.person), scopes.of_place(turn.place), schedule, TEAM
