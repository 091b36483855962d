"""Tools that work on the conversation itself."""

from bot.domain.people import Tier
from bot.domain.tools import ASK_USER, ToolFailed
from bot.tools.tool import Listed, Offer, Use, rule, takes

PAGE_FOOTER = 200
"""Room on a page for the line that says how to read on."""
OFFSET = {"type": "integer", "minimum": 0, "maximum": 10**9}


def page(text: str, how: str, offset: int, total: int) -> str:
    """`how` is the call that reads on, up to its last argument."""
    end = offset + len(text)
    if end >= total:
        return text
    return f"{text}\n[Cut at {end} of {total} characters. Read on: {how}, offset={end})]"


def result_page(text: str, call_id: str, offset: int, total: int) -> str:
    return page(text, f'read_result(id="{call_id}"', offset, total)


async def _read_result(use: Use) -> str:
    call_id, offset = use.arguments["id"], int(use.arguments["offset"])
    found = await use.scope.read_result(call_id, offset, use.page - PAGE_FOOTER)
    if not found:
        raise ToolFailed("No result that was cut has that id.")
    text, total = found
    return result_page(text, call_id, offset, total) or f"The result ends at offset {total}."


async def _compact_context(use: Use) -> str:
    if use.scope.request_compaction():
        return "The earlier part of this conversation is replaced by a summary."
    return "Not done: the context is small, or was summarised a moment ago."


async def _ask_user(use: Use) -> str:
    """Runs once its card is settled."""
    return use.scope.answer or "The speaker has answered with their next message."


WORDS = {"type": "string", "pattern": r"\S"}
_CHOICES = {"type": "array", "items": WORDS | {"maxLength": 70}, "maxItems": 8, "uniqueItems": True}

BUILTINS = [
    Listed(
        "read_result",
        "Read on in a tool result that was cut.",
        takes({"id": {"type": "string"}, "offset": OFFSET}),
        rule(Tier.GUEST),
        _read_result,
        basic=True,
    ),
    Listed(
        "compact_context",
        "Replace the earlier part of a long conversation with a summary.",
        takes({}),
        rule(Tier.MEMBER),
        _compact_context,
        basic=True,
    ),
    Listed(
        ASK_USER,
        "Ask the speaker what you need in order to go on. They pick a choice or type an answer.",
        takes({"question": WORDS | {"maxLength": 600}}, optional={"choices": _CHOICES}),
        rule(Tier.GUEST, hold=True),
        _ask_user,
        offer=Offer.ATTENDED,
        basic=True,
    ),
]
