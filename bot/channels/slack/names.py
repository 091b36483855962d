"""Names in place of the ids in a message."""

import asyncio
import re
from collections.abc import Awaitable, Callable

import aiohttp
from slack_sdk.errors import SlackApiError

from bot.domain.channel import Refused, TryLater

LOOK_UPS = 100
PATIENCE_SECONDS = 3
_TOKEN = re.compile(r"<([@#!])([^|<>\n]+)(?:\|([^<>\n]*))?>")
_ID = re.compile(r"[UWCGD][A-Z0-9]{2,}")

LookUp = Callable[[str], Awaitable[str | None]]


async def spell_out(text: str, person: LookUp, channel: LookUp) -> str:
    """An id whose name is unknown or private stays an id."""
    wanted = [(sign, id) for sign, id, _ in _TOKEN.findall(text) if sign != "!" and _ID.fullmatch(id)]
    tokens = list(dict.fromkeys(wanted))[:LOOK_UPS]
    found = await asyncio.gather(*(_quietly(person if sign == "@" else channel, id) for sign, id in tokens))
    names = dict(zip(tokens, found, strict=True))

    def spelt(token: re.Match[str]) -> str:
        sign, id, label = token.groups()
        if sign == "!":
            return _special(id, label) or token[0]
        return f"{sign}{names.get((sign, id)) or id}" if _ID.fullmatch(id) else token[0]

    return _TOKEN.sub(spelt, text)


def _special(command: str, label: str | None) -> str | None:
    match command.split("^"):
        case ["here" | "channel" | "everyone"]:
            return f"@{command}"
        case ["subteam", group]:
            return f"@{(label or group).removeprefix('@')}"
        case ["date", *_]:
            return label
    return None


async def _quietly(look_up: LookUp, id: str) -> str | None:
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            return await look_up(id)
    except (Refused, TryLater, SlackApiError, aiohttp.ClientError, OSError):
        return None


def people_in(text: str) -> set[str]:
    return {id for sigil, id, _ in _TOKEN.findall(text) if sigil == "@" and _ID.fullmatch(id)}
