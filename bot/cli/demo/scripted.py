"""Stands in for a model when there is no API key. It picks a tool by keyword and reports the real result."""

import json
import re
from uuid import uuid4

from bot.domain.messages import Message, Outcome, Reply, ToolCall, ToolResult, UserText
from bot.domain.model import ModelRequest

_OPEN = re.compile(r"\b(?:open|create|file) a (?:new )?ticket\W+(?:for |about )?(.+)", re.IGNORECASE)
_EVERYTHING = re.compile(r"\b(?:all|list|tickets)\b", re.IGNORECASE)
_ABILITIES = "I am only a script, so try `list the tickets` or `open a ticket: TITLE`."


class ScriptedModel:
    async def complete(self, request: ModelRequest) -> Reply:
        last = next(filter(_is_to_be_answered, reversed(request.messages)))
        if isinstance(last, ToolResult):
            return Reply(_report(last))
        return Reply("", (_call_for(last.text.splitlines()[-1]),))

    async def check(self) -> None:
        pass

    async def close(self) -> None:
        pass


def _is_to_be_answered(message: Message) -> bool:
    """The engine's own notes may follow it."""
    return not (isinstance(message, UserText) and message.text.startswith("<engine>"))


def _call_for(text: str) -> ToolCall:
    if wish := _OPEN.search(text):
        return ToolCall(uuid4().hex, "tracker__create", json.dumps({"title": wish[1]}))
    query = "" if _EVERYTHING.search(text) else text
    return ToolCall(uuid4().hex, "tracker__search", json.dumps({"query": query}))


def _report(result: ToolResult) -> str:
    if result.outcome is not Outcome.DONE:
        return f"That did not go through. I was told:\n> {result.text}"
    found = json.loads(result.text)
    if result.name == "tracker__create":
        return f"Opened **{found['id']}**: {found['title']}"
    if not found:
        return f"No ticket matches that. {_ABILITIES}"
    return "\n".join(["Open tickets:", *(f"- **{ticket['id']}** {ticket['title']}" for ticket in found)])
