"""Where a person wants something posted, whether they may post there, and who would then read it."""

import logging
import re
from dataclasses import dataclass

from bot.conversations.services import Services
from bot.domain.channel import Refused
from bot.domain.people import Speaker, Thread, Tier, id_of, platform_of
from bot.domain.tools import ToolFailed
from bot.domain.voice import places as words

log = logging.getLogger(__name__)

FORMS = '"here", "thread" (this one), "dm", "#channel" or a link'
"""For a tool's schema."""
_MARKUP = re.compile(r"<#?([^|<>]+)(?:\|[^<>]*)?>")
_KEY = re.compile(r"([a-z]+):(\w+)/([0-9.]*|chat)")


@dataclass(frozen=True, slots=True)
class Destination:
    thread: Thread
    """`resolve` takes its `key` too, so that is what completed arguments should hold."""
    label: str
    """Markdown. It may name a private channel, which the speaker can read."""
    clearance: Tier
    """Text whose audience is above this must not go there, card or no card."""
    wider: bool
    """Whether someone may read it who cannot read the place of the request. True in doubt."""
    direct: bool


async def resolve(services: Services, speaker: Speaker, here: Thread, written: str) -> Destination:
    """A place on the speaker's platform where they may post. Otherwise raises `ToolFailed`, fit to show."""
    try:
        found = await _meant(services, speaker, here, written.strip())
        allowed = [t for t in found if t == here or await may_post(services, speaker.person, t)]
        if len(allowed) == 1:
            return await _describe(services, here, allowed[0])
    except Refused:
        allowed = []
    except Exception as error:  # noqa: BLE001 - any failure gives the same answer
        log.warning("A place could not be looked up for %s: %r", speaker.person, error)
        raise ToolFailed(words.NOT_LOOKED_UP) from None
    raise ToolFailed(words.several_places(written) if allowed else words.no_such_place(written))


async def may_post(services: Services, person: str, thread: Thread) -> bool:
    """Raises if that cannot be looked up."""
    if platform_of(person) != thread.platform or not services.connections.serves(person):
        return False
    try:
        return await services.connections.of(person).directory.may_post(person, thread)
    except Refused:
        return False


async def is_wider(services: Services, here: str, there: str) -> bool:
    """For one person who can read both places. Raises if that cannot be looked up."""
    if here == there:
        return False
    origin, target = [await services.connections.of(key).directory.place(key) for key in (here, there)]
    if target.direct_with:
        return False
    if origin.open_to is None or origin.open_to != target.within:
        return True
    return await services.people.known_clearance(there) < await services.people.known_clearance(here)


async def _meant(services: Services, speaker: Speaker, here: Thread, written: str) -> list[Thread]:
    if not services.connections.serves(speaker.person):
        return []
    directory, platform = services.connections.of(speaker.person).directory, platform_of(speaker.person)
    match written.lower():
        case "" | "here":  # A private thread on Discord is a place with no top level.
            return [here if here.id == id_of(here.place) else Thread(here.place)]
        case "thread":
            return [here]
        case "dm" | "me":
            return [Thread(await directory.direct(speaker.person))] if speaker.tier > Tier.GUEST else []
    if key := _KEY.fullmatch(written):
        return [Thread(f"{key[1]}:{key[2]}", key[3])]
    bare = markup[1] if (markup := _MARKUP.fullmatch(written)) else written
    return await directory.find(bare.removeprefix("#").removeprefix(f"{platform}:"))


async def _describe(services: Services, here: Thread, thread: Thread) -> Destination:
    place = await services.connections.of(thread.place).directory.place(thread.place)
    return Destination(
        thread,
        words.label(thread, place),
        await services.people.known_clearance(thread.place),
        await is_wider(services, here.place, thread.place),
        bool(place.direct_with),
    )
