"""What a conversation can choose for itself: `!persona`, `!model`, `!think` and `!dryrun`."""

from collections.abc import Sequence
from typing import get_args

from sqlalchemy import Connection

from bot.conversations import personas
from bot.conversations.feature import Command, Feature, Invocation
from bot.domain.model import Thinking
from bot.domain.voice import choosing as words
from bot.domain.voice import tools as tool_words
from bot.store import conversations

DEFAULT = "default"


def _choose(conn: Connection, called: Invocation, key: str, current: str, among: Sequence[str]) -> str:
    wanted = called.text.strip().lower()
    if wanted not in (*among, DEFAULT):
        return words.choices(key, current, [*among, DEFAULT], wanted)
    conversations.choose(conn, called.conversation.id, **{key: wanted if wanted in among else None})
    return words.chosen(key, wanted)


def _persona(conn: Connection, called: Invocation) -> str:
    settings, conversation = called.services.settings, called.conversation
    among = personas.allowed(settings, conversation.place, called.speaker.tier)
    answer = _choose(conn, called, "persona", personas.of(settings, conversation) or DEFAULT, among)
    about = {
        name: text for name in among if not called.text and (text := settings.personas[name].description)
    }
    return words.with_descriptions(answer, about)


def _model(conn: Connection, called: Invocation) -> str:
    settings, conversation = called.services.settings, called.conversation
    if called.text and called.speaker.tier < settings.choosing_tier:
        return words.needs_tier("model", settings.choosing_tier)
    current = personas.model(called.services, conversation, personas.of(settings, conversation)).name
    return _choose(conn, called, "model", current, list(settings.models))


def _think(conn: Connection, called: Invocation) -> str:
    settings, conversation = called.services.settings, called.conversation
    if called.text and called.speaker.tier < settings.choosing_tier:
        return words.needs_tier("thinking", settings.choosing_tier)
    current = personas.thinking(settings, conversation, personas.of(settings, conversation))
    return _choose(conn, called, "thinking", current or DEFAULT, [*get_args(Thinking), "auto"])


def _dry_run(conn: Connection, called: Invocation) -> str:
    on = {"on": True, "off": False, "": called.conversation.choices.dry_run}.get(called.text.strip().lower())
    if on is None:
        return words.ON_OR_OFF
    conversations.choose(conn, called.conversation.id, dry_run=on)
    return tool_words.DRY_RUN_ON if on else tool_words.DRY_RUN_OFF


FEATURE = Feature(
    commands={
        "persona": Command("who answers here", _persona, guarded=True, takes="[NAME]"),
        "model": Command("which model answers here", _model, takes="[NAME]"),
        "think": Command("how hard it thinks", _think, takes="[LEVEL]"),
        "dryrun": Command("let only reads run", _dry_run, guarded=True, takes="on|off"),
    }
)
