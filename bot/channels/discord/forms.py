"""A form with one text field. Its id is the button's value, so nothing is stored while it is open."""

import re
from collections.abc import Mapping
from typing import Any

import discord

from bot.channels.discord import render
from bot.domain.chat import EDIT_FORM

_TITLE_UNITS = 45
_FIELD = "text"
_VERBATIM = re.compile(r"^```\n([^`]*)\n```$", re.MULTILINE)


def opened_by(press: discord.Interaction, value: str) -> discord.ui.Modal:
    buttons = render.buttons_of(press.message) if press.message else []
    label = next((button.label for button in buttons if button.custom_id == value), None)
    title = render.cut(label or _FIELD.title(), _TITLE_UNITS)
    shown = press.message and value.startswith(EDIT_FORM) and _VERBATIM.search(press.message.content)
    field: discord.ui.TextInput[Any] = discord.ui.TextInput(
        custom_id=_FIELD, style=discord.TextStyle.long, default=shown[1] if shown else None
    )
    form = discord.ui.Modal(title=title, custom_id=value)
    form.add_item(discord.ui.Label(text=title, component=field))
    # discord.py keeps no stopped form in memory.
    form.stop()
    return form


def typed(submission: discord.Interaction) -> str:
    data: Mapping[str, Any] = submission.data or {}
    return str(data["components"][0]["component"]["value"])
