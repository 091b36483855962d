"""Tiers and clearances: what the config says, over what the platform says. Doubt gives the lowest."""

import asyncio
import logging
from collections.abc import Callable, Collection, Sequence

from bot.config.settings import Settings
from bot.delivery.connections import Connections
from bot.domain.channel import Deactivated, Refused, TryLater
from bot.domain.people import Speaker, Tier, id_of, is_group, platform_of
from bot.domain.text import storable
from bot.domain.tools import Need
from bot.policy import Policy
from bot.store import web

log = logging.getLogger(__name__)

RETRY_SECONDS, MOST_WAIT_SECONDS = 0.3, 5


def _combined(tiers: Collection[Tier]) -> Tier:
    """Of a person's groups the highest counts, unless one of them is blocked."""
    return Tier.BLOCKED if Tier.BLOCKED in tiers else max(tiers)


class People:
    def __init__(self, settings: Settings, connections: Connections) -> None:
        tiers = settings.people.tiers()
        self._listed = {key: tier for key, tier in tiers.items() if not is_group(key)}
        self._groups = {key: tier for key, tier in tiers.items() if is_group(key)}
        self._blocked = {person for person, tier in self._listed.items() if tier is Tier.BLOCKED}
        self._places = settings.places
        self._connections = connections

    def is_blocked(self, person: str) -> bool:
        """Without a look-up, for intake. Admission has the last word."""
        return person in self._blocked

    async def refresh(self) -> None:
        try:
            self._blocked = set(await self._known(lambda tier: tier is Tier.BLOCKED))
        except Exception as error:  # noqa: BLE001 - the last list stands
            log.warning("The members of a blocked group could not be looked up: %r", error)

    async def speaker(self, person: str, place: str) -> Speaker:
        try:
            return await self._known_speaker(person, place)
        except Exception as error:  # noqa: BLE001 - any failure gives the same answer
            log.warning("%s could not be looked up: %r", person, error)
            return Speaker(person, id_of(person), self._listed.get(person, Tier.GUEST), looked_up=False)

    async def _known_speaker(self, person: str, place: str) -> Speaker:
        if not self._connections.channels:  # There is nobody to ask.
            return Speaker(person, id_of(person), self._listed.get(person, Tier.GUEST))
        if not await self._connections.started(person):
            return Speaker(person, id_of(person), Tier.BLOCKED)
        try:
            if platform_of(place) == web.PLATFORM:
                place = await self._direct(person)
            found = await self._ask_twice(person, place)
        except Deactivated:
            return Speaker(person, id_of(person), Tier.BLOCKED)
        tier = self._listed.get(person)
        if tier is None:
            tier = await self._by_groups(person, place, found.tier) if self._groups else found.tier
        return Speaker(person, storable(found.name), tier)

    async def _direct(self, person: str) -> str:
        """From outside the chat, a person has the tier that they have in their DM."""
        try:
            return await self._connections.of(person).directory.direct(person)
        except Refused as refusal:
            log.warning("%s can have no DM (%s), and so cannot use the API.", person, refusal)
            raise Deactivated from None

    async def _ask_twice(self, person: str, place: str) -> Speaker:
        """A passing fault should not cost anyone their tier."""
        directory = self._connections.of(person).directory
        try:
            return await directory.speaker(person, place)
        except (Deactivated, Refused):
            raise
        except Exception as error:
            if (wait := error.seconds if isinstance(error, TryLater) else RETRY_SECONDS) > MOST_WAIT_SECONDS:
                raise
        await asyncio.sleep(wait)
        return await directory.speaker(person, place)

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
        try:
            return await self.known_clearance(place)
        except Exception as error:  # noqa: BLE001 - any failure gives the same answer
            log.warning("%s could not be looked up, so it counts as open to guests: %r", place, error)
            return Tier.GUEST

    async def known_clearance(self, place: str) -> Tier:
        """Raises if it cannot be looked up."""
        if place in self._places and (clearance := self._places[place].clearance):
            return clearance
        found = await self._connections.of(place).directory.place(place)
        if found.direct_with:
            return (await self._known_speaker(found.direct_with, place)).tier
        if found.by_readers:
            guests = await self._known(lambda tier: tier <= Tier.GUEST, platform_of(place))
            if await self._readers(place, guests):
                return Tier.GUEST
        return max(Tier.GUEST, found.clearance)

    async def owners(self) -> list[str]:
        return [
            person
            for person, tier in (await self._at_least(Tier.OWNER)).items()
            if self._connections.serves(person)
        ]

    async def approvers(
        self, needs: Sequence[Need], requester: Speaker, place: str, policy: Policy
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Known approvers: those who can see the place and, if they are too few, the others."""
        tiers = [need.who for need in needs if isinstance(need.who, Tier)]
        named = [person for need in needs if isinstance(need.who, tuple) for person in need.who]
        known = {person: self._listed.get(person, Tier.GUEST) for person in named}
        known |= await self._at_least(min(tiers)) if tiers else {}
        speakers = {person: Speaker(person, "", tier) for person, tier in known.items()}
        # Bounds may have lowered the requester's tier, but not that of their vote.
        speakers[requester.person] = max(
            requester, speakers.get(requester.person, requester), key=lambda speaker: speaker.tier
        )
        able = [
            person
            for person, speaker in speakers.items()
            if policy.may_vote(needs, speaker, requester.person) and self._connections.reaches(person)
        ]
        try:
            present = sorted(await self._readers(place, able))
        except Exception as error:  # noqa: BLE001 - the card then goes to their DMs
            log.warning("The readers of %s could not be looked up: %r", place, error)
            present = []
        too_few = policy.missing(needs, [speakers[person] for person in present], requester.person)
        return tuple(present), tuple(person for person in able if too_few and person not in present)

    async def can_read(self, place: str, person: str) -> bool:
        """Also what was said there before now."""
        try:
            return bool(await self._readers(place, [person], past=True))
        except Exception as error:  # noqa: BLE001 - any failure gives the same answer
            log.warning("The readers of %s could not be looked up: %r", place, error)
            return False

    async def _at_least(self, lowest: Tier) -> dict[str, Tier]:
        try:
            return await self._known(lambda tier: tier >= lowest)
        except Exception as error:  # noqa: BLE001 - they can still decide, and are only not told
            log.warning("The members of a group could not be looked up: %r", error)
            return {person: tier for person, tier in self._listed.items() if tier >= lowest}

    async def _readers(self, place: str, people: Collection[str], *, past: bool = False) -> set[str]:
        here = [person for person in people if platform_of(place) in (platform_of(person), web.PLATFORM)]
        return await self._connections.of(place).directory.readers(place, here, past=past) if here else set()
