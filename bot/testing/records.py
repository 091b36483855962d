"""A conversation's tool calls, read back from the store."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from bot.domain.events import ToolCalled
from bot.domain.messages import Outcome, Reply, ToolResult
from bot.store import actions, log
from bot.tools.finding import unwrapped


@dataclass(frozen=True, slots=True)
class Call:
    tool: str
    arguments: dict[str, Any]
    """Empty, like `result`, for a worker's call, which the conversation's log does not hold."""
    outcome: Outcome | None = None
    """None while it waits on a card."""
    result: str = ""
    """What the model was told."""


def settled(conn: Connection, events: list[ToolCalled]) -> list[Call]:
    entries = [row.entry for id in {e.turn.conversation for e in events} for row in log.rows(conn, id)]
    written = {c.id: unwrapped(c) for entry in entries if isinstance(entry, Reply) for c in entry.calls}
    results = {entry.call_id: entry.text for entry in entries if isinstance(entry, ToolResult)}
    calls = []
    for event in events:
        call = written.get(event.call)
        name, arguments = (call.name, _object(call.arguments)) if call else ("", {})
        calls.append(Call(event.tool or name, arguments, event.outcome, results.get(event.call, "")))
    return calls


def held(conn: Connection, conversations: set[int]) -> list[Call]:
    waiting = (action for id in conversations for action in actions.pending(conn, id))
    return [Call(call.tool, call.arguments) for action in waiting for call in action.calls]


def _object(text: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(arguments := json.loads(text), dict):
            return arguments
    return {}
