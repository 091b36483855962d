"""`!files`."""

import re
from collections.abc import Sequence
from itertools import accumulate

from bot.domain.voice.words import moment, plain

NONE = "No files or links have been made here."
HIDDEN = "I can't list them: they come from work that not everyone who can now read this place may see."
_ROOM = 1700
_LINK = re.compile(r"https?://[\w.~:/?#@!$&'()*+,;=%-]{1,400}", re.ASCII)


def line(name: str, url: str | None, turn: int, at: float) -> str:
    link = f" <{url}>" if url and _LINK.fullmatch(url) else f" {plain(url, 100)}" if url else ""
    return f"- {'' if name == url else plain(name, 80)}{link} (turn {turn}, {moment(at)})"


def listing(lines: Sequence[str]) -> str:
    """The latest that fit one post."""
    fit = sum(used <= _ROOM for used in accumulate(len(line) + 1 for line in reversed(lines)))
    title = "Made here:" if fit == len(lines) else f"The latest {fit} of {len(lines):,} made here:"
    return "\n".join([title, *lines[-fit:]])
