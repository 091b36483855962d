"""`/threadhand`, with one subcommand for each chat command."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

import discord

from bot.channels.discord.client import Client
from bot.domain.channel import Refused, TryLater
from bot.domain.chat import CommandSpec
from bot.domain.workers import backoff

log = logging.getLogger(__name__)

_NAME = "threadhand"
_CHAT_INPUT = _SUBCOMMAND = 1
_STRING = 3
_IN_SERVERS, _IN_DMS = 0, 1
_DESCRIPTION_LENGTH = 100


def typed(interaction: discord.Interaction) -> str | None:
    """What followed `/threadhand`, or None for any other command of the application."""
    data: Mapping[str, Any] = interaction.data or {}
    if data.get("name") != _NAME:
        return None
    [subcommand] = data["options"]
    return " ".join([subcommand["name"], *(option["value"] for option in subcommand.get("options", ()))])


async def register(client: Client, commands: Sequence[CommandSpec]) -> None:
    """Never raises: the `!` commands work without it."""
    if not commands:
        return
    await client.synced.wait()
    for failures in count(1):
        try:
            await client.ask("commands", lambda: _sync(client, _definition(commands)))
            return
        except Refused as refusal:
            log.error("Discord refused to register /%s, with code %s.", _NAME, refusal)
            return
        except TryLater as later:
            await asyncio.sleep(later.seconds)
        except Exception as error:  # noqa: BLE001 - it must not end the connection, and is safe to repeat
            log.warning("Could not register /%s. Trying again: %r", _NAME, error)
            await asyncio.sleep(backoff(failures))


async def _sync(client: Client, wanted: dict[str, Any]) -> None:
    """Discord allows 200 creations a day, so it reads first. Other commands are left alone."""
    assert client.application_id is not None, "known from login on"
    held = await client.http.get_global_commands(client.application_id)
    if _essence(wanted) not in map(_essence, held):
        others = [dict(command) for command in held if command["name"] != _NAME]
        await client.http.bulk_upsert_global_commands(client.application_id, [*others, wanted])


def _definition(commands: Sequence[CommandSpec]) -> dict[str, Any]:
    text = {"type": _STRING, "name": "text", "description": "What follows the command"}
    subcommands = [
        {
            "type": _SUBCOMMAND,
            "name": command.name,
            "description": command.summary[:_DESCRIPTION_LENGTH].strip(),
            "options": [text] if command.takes_text else [],
        }
        for command in commands
    ]
    about = {"type": _CHAT_INPUT, "name": _NAME, "description": "Commands for Threadhand"}
    return about | {"contexts": [_IN_SERVERS, _IN_DMS], "options": subcommands}


def _essence(command: Mapping[str, Any]) -> tuple[object, ...]:
    """Discord adds fields of its own, and leaves out those that are empty or false."""
    return (
        *(command.get(field) or None for field in ("type", "name", "description", "required")),
        set(command.get("contexts") or ()),
        [_essence(option) for option in command.get("options") or ()],
    )
