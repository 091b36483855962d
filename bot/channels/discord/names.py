"""Puts names in place of the ids in Discord's markup."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable

import discord

from bot.channels.discord.servers import ServerChannel
from bot.domain import voice

log = logging.getLogger(__name__)

_REFERENCE = re.compile(r"<(@!?|@&|#)([0-9]{1,20})>")
_EMOJI = re.compile(r"<a?(:\w{1,32}:)[0-9]{1,20}>")
_TIME = re.compile(r"<t:([0-9]{1,11})(?::[A-Za-z])?>")
_PATIENCE_SECONDS = 2
_VIEW = discord.Permissions(view_channel=True).value


async def spell_out(text: str, name_of: Callable[[str, int], Awaitable[str | None]]) -> str:
    """`name_of` takes a sigil and an id. Whatever it cannot name in time stays as it is."""
    text = _TIME.sub(lambda found: voice.moment(int(found[1])), _EMOJI.sub(r"\1", text))
    if not (references := dict.fromkeys(_REFERENCE.findall(text))):
        return text
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            for sigil, snowflake in references:
                references[sigil, snowflake] = await name_of(sigil, int(snowflake))
    except Exception as error:  # noqa: BLE001 - a name is never worth losing the message
        log.warning("Could not look up a name on Discord: %r", error)
    return _REFERENCE.sub(
        lambda found: found[1][0] + name if (name := references[found.groups()]) else found[0], text
    )


def known_to_readers(channel: ServerChannel, place: ServerChannel) -> bool:
    """Whether everyone who can read `place` can see that `channel` exists."""
    if channel.guild != place.guild:
        return False
    if channel == place or (isinstance(place, discord.Thread) and channel.id == place.parent_id):
        return True
    if isinstance(channel, discord.Thread):
        return not channel.is_private() and bool(channel.parent and known_to_readers(channel.parent, place))
    return open_to_all(channel)


def open_to_all(channel: ServerChannel) -> bool:
    """Whether everyone in its server can read it."""
    if isinstance(channel, discord.Thread):
        return not channel.is_private() and bool(channel.parent and open_to_all(channel.parent))
    # The public `overwrites` builds each rule flag by flag, and every turn asks this several times.
    hidden_from_some = any(rule.deny & _VIEW for rule in channel._overwrites)
    return not hidden_from_some and channel.permissions_for(channel.guild.default_role).view_channel


def people_in(text: str) -> set[int]:
    return {int(id) for sigil, id in _REFERENCE.findall(text) if sigil in ("@", "@!")}
