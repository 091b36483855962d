"""Which memories belong in a conversation. No argument of the model's has a say in that."""

import logging
from dataclasses import replace

from bot.conversations.running.turn import LiveTurn
from bot.conversations.services import Services
from bot.domain import memory as scopes
from bot.domain.memory import TEAM, View
from bot.domain.people import Speaker, Tier

log = logging.getLogger(__name__)


async def of_place(services: Services, speaker: Speaker, place: str) -> View | None:
    """None in doubt."""
    try:
        direct_with = (await services.connections.of(place).directory.place(place)).direct_with
        clearance = min(await services.people.known_clearance(place), speaker.tier)
    except Exception as error:  # noqa: BLE001 - any failure gives the same answer
        log.warning("%s could not be looked up, so it gets no memory: %r", place, error)
        return None
    # Guests have no DMs, so an API token that is held to that tier does not reach its person's memory.
    if direct_with == speaker.person and speaker.tier > Tier.GUEST:
        return View((scopes.of_person(speaker.person), scopes.of_place(place), TEAM), clearance)
    return View((scopes.of_place(place), TEAM), clearance)


async def of_turn(turn: LiveTurn) -> View | None:
    view = await of_place(turn.services, turn.speaker, turn.place)
    if view and turn.bounds.schedule:
        return replace(view, scopes=(scopes.of_schedule(turn.bounds.schedule, turn.place), *view.scopes))
    return view


def possible(turn: LiveTurn) -> tuple[str, ...]:
    """Every scope that the turn's view can have, without a look-up."""
    schedule = scopes.of_schedule(turn.bounds.schedule or "", turn.place)
    return scopes.of_person(turn.speaker.person), scopes.of_place(turn.place), schedule, TEAM
