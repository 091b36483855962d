"""Tiers and clearances: what the config says, over what the platform says. Doubt gives the lowest."""

import logging
from collections.abc import Callable, Collection
from dataclasses import replace

from bot.config.settings import Settings
from bot.delivery.connections import Connections
from bot.domain.channel import Deactivated
from bot.domain.people import Speaker, Tier, id_of, is_group, platform_of
from bot.domain.text import storable
from bot.domain.tools import Approver
from bot.policy.decide import may_decide

log = logging.getLogger(__name__)


def _combined(tiers: Collection[Tier]) -> Tier:
    """Of a person's groups the highest counts, unless one of them is blocked."""
    return Tier.BLOCKED if Tier.BLOCKED in tiers else max(tiers)


class People:
    def __init__(self, settings: Settings, connections: Connections) -> None:
        tiers = settings.people.tiers()
        self._listed = {key: tier for key, tier in tiers.items() if not is_group(key)}
        self._groups = {key: tier for key, tier in tiers.items() if is_group(key)}
        self._places = settings.places
        self._connections = connections

    def is_blocked(self, person: str) -> bool:
        return self._listed.get(person) is Tier.BLOCKED

    async def speaker(self, person: str, place: str) -> Speaker:
        if not await self._connections.started(person):
            return Speaker(person, id_of(person), Tier.BLOCKED)
        try:
            found = await self._connections.of(person).directory.speaker(person, place)
            if self._groups and person not in self._listed:
                found = replace(found, tier=await self._by_groups(person, place, found.tier))
        except Deactivated:
            return Speaker(person, id_of(person), Tier.BLOCKED)
        except Exception as error:  # noqa: BLE001 - any failure gives the same answer
            log.warning("%s could not be looked up: %r", person, error)
            found = Speaker(person, id_of(person), Tier.GUEST)
        return Speaker(person, storable(found.name), self._listed.get(person, found.tier))

    async def _by_groups(self, person: str, place: str, default: Tier) -> Tier:
        among = [group for group in self._groups if platform_of(group) == platform_of(person)]
        groups = await self._connections.of(person).directory.groups(person, place, among) if among else ()
        return _combined([self._groups[group] for group in groups] or [default])

    async def _known(self, wanted: Callable[[Tier], bool], platform: str | None = None) -> dict[str, Tier]:
        """Those whom the config gives such a tier, by name or through a group."""
        tiers: dict[str, list[Tier]] = {}
        if any(map(wanted, self._groups.values())):
            for group, tier in self._groups.items():
                if platform in (None, platform_of(group)) and self._connections.serves(group):
                    for person in await self._connections.of(group).directory.members(group):
                        tiers.setdefault(person, []).append(tier)
        known = {person: _combined(found) for person, found in tiers.items()} | self._listed
        return {person: tier for person, tier in known.items() if wanted(tier)}

    async def clearance(self, place: str) -> Tier:
        if place in self._places:
            return self._places[place].clearance
        try:
            found = await self._connections.of(place).directory.place(place)
            if found.direct_with:
                return (await self.speaker(found.direct_with, place)).tier
            if found.by_readers:
                guests = await self._known(lambda tier: tier <= Tier.GUEST, platform_of(place))
                if await self._readers(place, guests):
                    return Tier.GUEST
            return max(Tier.GUEST, found.clearance)
        except Exception as error:  # noqa: BLE001 - any failure gives the same answer
            log.warning("%s could not be looked up, so it counts as open to guests: %r", place, error)
            return Tier.GUEST

    async def approvers(
        self, approver: Approver, requester: Speaker, place: str
    ) -> tuple[list[str], list[str]]:
        """Of the people known to be able to decide: those who can see the place, and all of them."""
        try:
            tiers = await self._known(lambda tier: approver != "requester" and tier >= approver)
        except Exception as error:  # noqa: BLE001 - they can still decide, and are only not pinged
            log.warning("The members of a group could not be looked up: %r", error)
            tiers = self._listed
        known = {person: Speaker(person, "", tier) for person, tier in tiers.items()}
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
