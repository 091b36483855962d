"""Tools that work on the conversation itself."""

from functools import partial
from typing import Any

from bot.domain.people import Tier
from bot.domain.tools import Effect, ToolFailed, ToolRule
from bot.tools.catalog import Listed
from bot.tools.scope import Scope

# Room on a page for the line that says how to read on.
_FOOTER = 200


def page(text: str, call_id: str, offset: int, total: int) -> str:
    end = offset + len(text)
    if end >= total:
        return text
    return f'{text}\n[Cut at {end} of {total} characters. Read on: read_result(id="{call_id}", offset={end})]'


async def _read_result(length: int, arguments: dict[str, Any], scope: Scope) -> str:
    call_id, offset = arguments["id"], int(arguments["offset"])
    found = await scope.read_result(call_id, offset, length)
    if not found:
        raise ToolFailed("No result that was cut has that id.")
    text, total = found
    return page(text, call_id, offset, total) or f"The result ends at offset {total}."


async def _compact_context(_arguments: dict[str, Any], scope: Scope) -> str:
    if scope.request_compaction():
        return "The earlier part of this conversation is replaced by a summary."
    return "Not done: the context is small, or was summarised a moment ago."


def builtins(result_length: int) -> list[Listed]:
    def rule(tier: Tier) -> ToolRule:
        return ToolRule(Effect.READ, tier, audience=Tier.GUEST, hold=False, approver=Tier.OWNER)

    position = {"id": {"type": "string"}, "offset": {"type": "integer", "minimum": 0, "maximum": 10**9}}
    return [
        Listed(
            "read_result",
            "Read on in a tool result that was cut.",
            {"type": "object", "properties": position, "required": ["id", "offset"]},
            rule(Tier.GUEST),
            partial(_read_result, result_length - _FOOTER),
        ),
        Listed(
            "compact_context",
            "Replace the earlier part of a long conversation with a summary.",
            {"type": "object", "properties": {}},
            rule(Tier.MEMBER),
            _compact_context,
        ),
    ]
