"""Budgets, the pause, places that are too open, and a config that cannot be used."""

from collections.abc import Sequence

from bot.domain.voice.turns import already_ran
from bot.domain.voice.words import plain

RAISE_LIMIT, CONTINUE_IN_DM = "Raise limit", "Continue in a DM"
OWNERS_ONLY = "Only an owner can do that."
NOW_PAUSED = "Paused. Work in progress waits after its current step, and so do new requests, until `!resume`."
PAUSED = "An owner has paused me. I have kept your message, and will get to it when they resume."
RESUMED = "Resumed."
EXPOSED = (
    "Someone can now read this place who may not see results that I was given earlier, so I have started "
    "afresh, without those or this conversation's files."
)
A_FRESH_START = "the fresh start"
ASK_AGAIN = "Ask again for whatever is left."
DM_OFFER = "I can do that for you in a DM."
MOVED_TO_DM = "Going on in a DM."
NO_DM = "I couldn't open a DM with you. Please write to me there."


def spent_of(spent: float, cap: float, tokens_per_dollar: int | None) -> str:
    if tokens_per_dollar:
        return f"{spent * tokens_per_dollar:,.0f} of {cap * tokens_per_dollar:,.0f} tokens"
    return f"${spent:,.2f} of ${cap:,.2f}"


def usage(own: str, total: str | None) -> str:
    everyone = f" Everyone together: {total}." if total else ""
    return f"Today you have used {own}.{everyone} Limits start over at midnight UTC."


def over_budget(spent: str, ran: Sequence[str], *, own: bool) -> str:
    return (
        f"I stopped at today's limit{'' if own else ' for everyone together'}: {spent}. {already_ran(ran)} "
        "It starts over at midnight UTC, or an owner can raise it."
    )


def bad_config(mistakes: str) -> str:
    lines = [f"- {plain(line, 280)}" for line in mistakes.splitlines()[:3]]
    return "\n".join(
        ["The config file has changed, and I can't use it, so the old rules still apply.", "", *lines]
    )
