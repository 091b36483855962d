"""What a playground conversation tries. Its key holds that, so it is the same for all its messages."""

import re
from secrets import token_hex

from bot.domain.bounds import UNBOUNDED, Bounds
from bot.domain.people import Tier

_KEY = re.compile(r"playground\.[0-9a-f]+\.(guest|member|admin|owner)\.(dry|live)\.(.*)")


def new_key(bounds: Bounds) -> str:
    mode = "dry" if bounds.dry_run else "live"
    return f"playground.{token_hex(6)}.{bounds.tier}.{mode}.{bounds.persona or ''}"


def bounds_of(key: str | None) -> Bounds:
    if not (found := _KEY.fullmatch(key or "")):
        return UNBOUNDED
    return Bounds(tier=Tier[found[1].upper()], dry_run=found[2] == "dry", persona=found[3] or None)
