"""Parts of sentences."""

import re
import time
from collections.abc import Sequence

from bot.domain.people import Tier


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def plain(text: str, length: int = 64) -> str:
    """Someone's own words, on one line and unable to format or fake the text around them."""
    line = " ".join("".join(char if char.isprintable() else " " for char in text[: 4 * length]).split())
    return re.sub(r"([\\`*_~|\[\]])", r"\\\1", shorten(line, length))


def code(name: str) -> str:
    return "`" + re.sub(r"[^\w.:/-]", "?", name[:140]) + "`"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Sequence[str], most: int) -> str:
    """The first ones, and how many are left out."""
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if items[most:] else "")


def moment(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(at))


def a(tier: Tier) -> str:
    return {Tier.BLOCKED: "blocked", Tier.ADMIN: "an admin", Tier.OWNER: "an owner"}.get(tier, f"a {tier}")


def at_least(tier: Tier) -> str:
    return a(tier) if tier is Tier.OWNER else f"{a(tier)} or above"
