"""A real conversation, written as a case."""

import json
import re
from typing import Any

from sqlalchemy import Connection

from bot.cli import conversations
from bot.config.settings import Settings
from bot.domain.errors import SetupError
from bot.domain.messages import Reply, Said, ToolResult
from bot.domain.people import Tier
from bot.domain.text import storable
from bot.store import actions, browsing, log
from bot.store.conversations import Conversation
from bot.store.database import database_of
from bot.testing import Call, records

HEADING = (
    "# From conversation {id}. Check the clearance, and remove what should not be shared.\n"
    "# args must match exactly: move the words that matter in free text to contains."
)
_ALL = 2**31 - 1
_BARE = re.compile(r"[A-Za-z0-9_-]+")
Table = dict[str, Any]


def as_case(settings: Settings, id: int) -> str:
    with database_of(settings) as session, session.snapshot() as conn:
        found = conversations.named(conn, id)
        turns = browsing.turns_from(conn, id, 0, _ALL)
        messages = _messages(conn, id, {turn.id: turn.request for turn in turns})
    if not messages:
        raise SetupError(f"Conversation {id} has no message to the bot. It may have been erased.")
    tier, persona = messages[0]["tier"], turns[0].persona if turns else ""
    case = {
        "name": found.title or f"Conversation {id}",
        "tier": tier,
        "clearance": str(_clearance(settings, found, min(Tier[m["tier"].upper()] for m in messages))),
        "persona": persona if persona in settings.personas else None,
    }
    tables = [HEADING.format(id=id), _written("case", case)]
    for message in messages:
        calls = message.pop("calls")
        tables.append(
            _written("case.message", {k: v for k, v in message.items() if (k, v) != ("tier", tier)})
        )
        tables += (_written("case.message.call", _expected(call)) for call in calls)
    return "\n".join(tables)


def _messages(conn: Connection, id: int, requests: dict[int, str]) -> list[Table]:
    """Calls go with the latest message of their request, also when a card put other turns between."""
    decided = records.audited(conn, id)
    questions = {
        a.call.call_id: a for a in actions.where(conn, actions.c.conversation == id) if a.call.is_question
    }
    messages: list[Table] = []
    latest: dict[str | None, list[Call]] = {}
    for row in log.rows(conn, id):
        request, said = requests.get(row.turn), None
        match row.entry:
            case Said(overheard=False, speaker=speaker, text=text):
                said = speaker, text
            case ToolResult(call_id=call) if call in questions and (answer := questions[call].decision):
                said = answer.by, answer.answer  # By a button, which a case can only type.
            case Reply(calls=calls) if request in latest:
                latest[request] += (decided[call.id] for call in calls if call.id in decided)
        if said and said[1].strip():
            latest[request] = []
            messages.append({"text": said[1], "tier": str(said[0].tier), "calls": latest[request]})
    return messages


def _clearance(settings: Settings, conversation: Conversation, lowest: Tier) -> Tier:
    """It is not stored. The place was open at least to those who spoke there."""
    place = settings.places.get(conversation.place)
    return (place and place.clearance) or (lowest if conversation.direct else min(lowest, Tier.MEMBER))


def _expected(call: Call) -> Table:
    return {"tool": call.tool, "args": call.arguments or None, "decision": call.decision}


def _written(name: str, table: Table) -> str:
    return "\n".join((f"[[{name}]]", *_pairs(table), ""))


def _pairs(table: Table) -> list[str]:
    """TOML has no null, so a key that holds one, by itself or in a list, is left out."""
    return [
        f"{key if _BARE.fullmatch(key) else _value(key)} = {_value(value)}"
        for key, value in table.items()
        if not _has_null(value)
    ]


def _has_null(value: object) -> bool:
    return value is None or (isinstance(value, list) and any(map(_has_null, value)))


def _value(value: object) -> str:
    """On one line, with escapes for whatever a terminal or an editor would obey or hide."""
    if isinstance(value, dict):
        return f"{{ {', '.join(_pairs(value))} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    text = storable(json.dumps(value, ensure_ascii=False))
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in text)
