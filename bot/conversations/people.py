"""Tiers and clearances: what the config says, over what the platform says. Doubt gives the lowest."""

import logging
from collections.abc import Collection

from bot.config.settings import Settings
from bot.delivery.connections import Connections
from bot.domain.channel import Deactivated
from bot.domain.people import Speaker, Tier, id_of, platform_of
from bot.domain.text import storable
from bot.domain.tools import Approver
from bot.policy.decide import may_decide

log = logging.getLogger(__name__)


class People:
    def __init__(self, settings: Settings, connections: Connections) -> None:
        self._listed = settings.people.tiers()
        self._guests = [person for person, tier in self._listed.items() if tier <= Tier.GUEST]
        self._places = settings.places
        self._connections = connections

    def is_blocked(self, person: str) -> bool:
        return self._listed.get(person) is Tier.BLOCKED

    async def speaker(self, person: str, place: str) -> Speaker:
        if not await self._connections.started(person):
            return Speaker(person, id_of(person), Tier.BLOCKED)
        try:
            found = await self._connections.of(person).directory.speaker(person, place)
        except Deactivated:
            return Speaker(person, id_of(person), Tier.BLOCKED)
        except Exception as error:  # noqa: BLE001 - any failure gives the same answer
            log.warning("%s could not be looked up: %r", person, error)
            found = Speaker(person, id_of(person), Tier.GUEST)
        return Speaker(person, storable(found.name), self._listed.get(person, found.tier))

    async def clearance(self, place: str) -> Tier:
        if place in self._places:
            return self._places[place].clearance
        try:
            found = await self._connections.of(place).directory.place(place)
            if found.direct_with:
                return (await self.speaker(found.direct_with, place)).tier
            if found.by_readers and await self._readers(place, self._guests):
                return Tier.GUEST
            return max(Tier.GUEST, found.clearance)
        except Exception as error:  # noqa: BLE001 - any failure gives the same answer
            log.warning("%s could not be looked up, so it counts as open to guests: %r", place, error)
            return Tier.GUEST

    async def approvers(
        self, approver: Approver, requester: Speaker, place: str
    ) -> tuple[list[str], list[str]]:
        """Of the people known to be able to decide: those who can see the place, and all of them."""
        known = {person: Speaker(person, "", tier) for person, tier in self._listed.items()}
        able = [
            person
            for person, speaker in (known | {requester.person: requester}).items()
            if may_decide(approver, speaker, requester.person) and self._connections.serves(person)
        ]
        try:
            return sorted(await self._readers(place, able)), able
        except Exception as error:  # noqa: BLE001 - the card then goes to their DMs
            log.warning("The readers of %s could not be looked up: %r", place, error)
            return [], able

    async def _readers(self, place: str, people: Collection[str]) -> set[str]:
        here = [person for person in people if platform_of(person) == platform_of(place)]
        return await self._connections.of(place).directory.readers(place, here) if here else set()
