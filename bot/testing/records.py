"""A conversation's tool calls, read back from the store."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, select

from bot.config.examples import Decision
from bot.domain.events import ToolCalled
from bot.domain.messages import Outcome, Reply, ToolResult
from bot.store import actions, audit, log
from bot.store.audit import Kind
from bot.tools.finding import unwrapped


@dataclass(frozen=True, slots=True)
class Call:
    tool: str
    arguments: dict[str, Any]
    outcome: Outcome | None = None
    """None while it waits on a card."""
    result: str = ""
    """What the model was told. Empty for a worker's call, which the conversation's log does not hold."""
    decision: Decision | None = None
    """None if the policy was never asked: the tool is unknown, the arguments are bad, or it was skipped."""
    id: str = ""


def settled(conn: Connection, events: list[ToolCalled]) -> list[Call]:
    conversations = {event.turn.conversation for event in events}
    entries = [row.entry for id in conversations for row in log.rows(conn, id)]
    written = {c.id: unwrapped(c) for entry in entries if isinstance(entry, Reply) for c in entry.calls}
    results = {entry.call_id: entry.text for entry in entries if isinstance(entry, ToolResult)}
    decided = {call.id: call for id in conversations for call in audited(conn, id).values()}
    calls = []
    for event in events:
        id, known = event.call, decided.get(event.call, Call("", {}))
        call = written.get(id)
        name, arguments = (call.name, _object(call.arguments)) if call else ("", known.arguments)
        calls.append(
            Call(event.tool or name, arguments, event.outcome, results.get(id, ""), known.decision, id)
        )
    return calls


def held(conn: Connection, conversations: set[int]) -> list[Call]:
    waiting = (action for id in conversations for action in actions.pending(conn, id))
    return [
        Call(call.tool, call.arguments, decision="hold", id=call.call_id)
        for action in waiting
        for call in action.calls
    ]


def audited(conn: Connection, conversation: int) -> dict[str, Call]:
    """The calls that the policy decided, by id. A call's first entry in the audit trail tells how."""
    c = audit.c
    query = select(c.call, c.tool, c.kind, c.action, c.content).where(
        c.conversation == conversation, c.call.is_not(None), c.tool.is_not(None), c.content.is_not(None)
    )
    calls: dict[str, Call] = {}
    for id, tool, kind, card, content in conn.execute(query.order_by(c.seq)):
        about = audit.load(content)
        if decision := "hold" if card else _decision(Kind(kind), about):
            calls.setdefault(id, Call(tool, about.get("arguments", {}), decision=decision, id=id))
    return calls


def _decision(kind: Kind, about: dict[str, Any]) -> Decision | None:
    if kind is Kind.NOT_RUN:
        return about.get("dry_run")
    if kind in (Kind.STARTED, Kind.DONE, Kind.FAILED, Kind.UNKNOWN):
        return "allow"
    return "refuse" if kind is Kind.REFUSED else None


def _object(text: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(arguments := json.loads(text), dict):
            return arguments
    return {}
