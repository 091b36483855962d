"""Posting into another place."""

from bot.domain.people import Tier
from bot.domain.voice.words import at_least, plain

WIDER = "People who cannot read this conversation may read the post."
UNDELIVERED = "The platform refused the post that you asked for. An owner can find the reason in the log."


def goes_to(label: str) -> str:
    return f"Posts in {label}, under the name of the person who asked."


def too_open(label: str, audience: Tier) -> str:
    return (
        f"This conversation holds results that are for {at_least(audience)}, and others can read {label}. "
        "Ask again in a new thread, or post it yourself."
    )


def on_behalf(name: str, text: str) -> str:
    """The name comes first, where the text cannot hide it."""
    return f"**{plain(name)}** asked me to post this:\n\n{text}"
