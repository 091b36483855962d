"""Tools that work on the conversation itself."""

from functools import partial
from typing import Any

from bot.domain.people import Tier
from bot.domain.tools import ASK_USER, Effect, Need, ToolFailed, ToolRule
from bot.tools.catalog import Listed
from bot.tools.scope import Scope

PAGE_FOOTER = 200
"""Room on a page for the line that says how to read on."""
OFFSET = {"type": "integer", "minimum": 0, "maximum": 10**9}


def page(text: str, how: str, offset: int, total: int) -> str:
    """`how` is the call that reads on, up to its last argument."""
    end = offset + len(text)
    return (
        text
        if end >= total
        else f"{text}\n[Cut at {end} of {total} characters. Read on: {how}, offset={end})]"
    )


def result_page(text: str, call_id: str, offset: int, total: int) -> str:
    return page(text, f'read_result(id="{call_id}"', offset, total)


def rule(tier: Tier, effect: Effect = Effect.READ, *, hold: bool = False) -> ToolRule:
    """For a tool that shows nothing which is not in the conversation already."""
    return ToolRule(effect, tier, Tier.GUEST, "always" if hold else "never", Need("requester"), trusted=True)


def takes(required: dict[str, Any], optional: dict[str, Any] | None = None) -> dict[str, Any]:
    return {"type": "object", "properties": required | (optional or {}), "required": list(required)}


async def _read_result(length: int, arguments: dict[str, Any], scope: Scope) -> str:
    call_id, offset = arguments["id"], int(arguments["offset"])
    found = await scope.read_result(call_id, offset, length)
    if not found:
        raise ToolFailed("No result that was cut has that id.")
    text, total = found
    return result_page(text, call_id, offset, total) or f"The result ends at offset {total}."


async def _compact_context(_arguments: dict[str, Any], scope: Scope) -> str:
    if scope.request_compaction():
        return "The earlier part of this conversation is replaced by a summary."
    return "Not done: the context is small, or was summarised a moment ago."


async def _ask_user(_arguments: dict[str, Any], scope: Scope) -> str:
    """Runs once its card is settled."""
    return scope.answer or "The speaker has answered with their next message."


def builtins(result_length: int) -> list[Listed]:
    words = {"type": "string", "pattern": r"\S"}
    choices = {"type": "array", "items": words | {"maxLength": 70}, "maxItems": 8, "uniqueItems": True}
    return [
        Listed(
            "read_result",
            "Read on in a tool result that was cut.",
            takes({"id": {"type": "string"}, "offset": OFFSET}),
            rule(Tier.GUEST),
            partial(_read_result, result_length - PAGE_FOOTER),
        ),
        Listed(
            "compact_context",
            "Replace the earlier part of a long conversation with a summary.",
            takes({}),
            rule(Tier.MEMBER),
            _compact_context,
        ),
        Listed(
            ASK_USER,
            "Ask the speaker what you need in order to go on. They pick a choice or type an answer.",
            takes({"question": words | {"maxLength": 600}}, optional={"choices": choices}),
            rule(Tier.GUEST, hold=True),
            _ask_user,
        ),
    ]
