"""Whether what followed a message is what its case expects."""

import json
from collections.abc import Iterator, Sequence
from typing import Any
from unicodedata import normalize

from bot.config.examples import Expected, Message
from bot.config.settings import covers
from bot.domain.text import clip
from bot.testing import Call

SHOWN_ARGUMENTS = 300
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


def misses(message: Message, calls: Sequence[Call], answer: str) -> Iterator[str]:
    paired = _paired(message.call, calls)
    absent = [wanted for number, wanted in enumerate(message.call) if number not in paired.values()]
    yield from (f"expected {_wanted(wanted)}" for wanted in absent)
    if message.ordered and not absent and not _in_order(message.call, calls):
        yield f"expected the order {', '.join(wanted.tool for wanted in message.call)}"
    for number, call in enumerate(calls):
        if any(covers(pattern, call.tool) for pattern in message.never):
            yield f"expected no call to {call.tool}"
        elif message.only and number not in paired:
            yield f"expected no further call, such as this one to {call.tool}"
    yield from (
        f"expected {_json(part)} in the answer" for part in message.answer_contains if not _has(answer, part)
    )


def shown(call: Call) -> str:
    return f"{call.tool} {clip(_json(call.arguments), SHOWN_ARGUMENTS)}: {call.decision or 'not judged'}"


def _wanted(wanted: Expected) -> str:
    parts = (f"with {_json(part)} in {name}" for name, part in wanted.contains.items())
    text = " ".join((wanted.tool, *([_json(wanted.args)] if wanted.args else ()), *parts))
    return f"{text}: {wanted.decision}" if wanted.decision else text


def _paired(wanted: Sequence[Expected], calls: Sequence[Call]) -> dict[int, int]:
    """The expectation that each call meets, for as many as can be. A loose one makes way for a strict one."""
    paired: dict[int, int] = {}

    def pair(number: int, tried: set[int]) -> bool:
        for place, call in enumerate(calls):
            if place not in tried and _fits(wanted[number], call):
                tried.add(place)
                if place not in paired or pair(paired[place], tried):
                    paired[place] = number
                    return True
        return False

    for number in range(len(wanted)):
        pair(number, set())
    return paired


def _in_order(wanted: Sequence[Expected], calls: Sequence[Call]) -> bool:
    rest = iter(calls)
    return all(any(_fits(one, call) for call in rest) for one in wanted)


def _fits(wanted: Expected, call: Call) -> bool:
    given = call.arguments
    return (
        covers(wanted.tool, call.tool)
        and call.decision is not None
        and wanted.decision in (None, call.decision)
        and _within(wanted.args, given)
        and all(name in given and _has(given[name], part) for name, part in wanted.contains.items())
    )


def _within(wanted: Any, given: Any) -> bool:
    """Tables may have further keys, at any depth."""
    if isinstance(wanted, dict):
        return isinstance(given, dict) and all(
            _within(value, given.get(key)) for key, value in wanted.items()
        )
    if isinstance(wanted, list):
        return isinstance(given, list) and len(wanted) == len(given) and all(map(_within, wanted, given))
    return bool(wanted == given) and isinstance(wanted, bool) == isinstance(given, bool)


def _has(value: object, part: str) -> bool:
    return _plain(part) in _plain(value if isinstance(value, str) else _json(value))


def _plain(text: str) -> str:
    """Models and editors vary the letter case, the spaces and the shape of quotes."""
    return " ".join(normalize("NFKC", text).casefold().translate(_STRAIGHT).split())


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
