"""Checks a rule's `when`. CEL itself finds a misspelt name only on the call that reaches it."""

import re
from typing import Annotated

from pydantic import AfterValidator

from bot.config.values import Text, suggest
from bot.domain.people import Trust

FIELDS = {"speaker": ("id", "accounts", "platform", "tier"), "place": ("id", "platform", "clearance")}
LEVELS = {str(level): int(level) for level in Trust}
"""Tiers and trust are numbers with names, so that `speaker.tier >= admin` goes by rank."""
EXTENSIONS = ("lowerAscii", "upperAscii", "trim", "split")
LONGEST = 2_000

_NAMES = ("tool", "args", "trust", *FIELDS, *LEVELS)
_TYPES = ("int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type", "type")
_FUNCTIONS = ("size", "contains", "startsWith", "endsWith", "matches", *EXTENSIONS)
_CONVERSIONS = ("int", "uint", "double", "string", "type", "timestamp", "duration")

_STRING = r"""(?<!\w)[rR](?:"{3}.*?"{3}|'{3}.*?'{3}|"[^"]*"|'[^']*')|(?P<quote>"{3}|'{3}|"|')(?:\\.|[^\\])*?(?P=quote)"""  # noqa: E501
_STRING_OR_COMMENT = re.compile(rf"(?s)//[^\n]*|{_STRING}")
# The patterns below read a condition whose strings have become "0", "1" and so on.
_FIELD = re.compile(r'(?<![\w.])(speaker|place)\s*(?:\.\s*(\w+)|\[\s*"(\d+)"\s*\])')
_BOUND = re.compile(r"\.\s*(?:all|exists|exists_one|map|filter)\s*\(\s*(\w+)")
_RANK = r"(?<![\w.])(?:speaker\s*\.\s*tier|place\s*\.\s*clearance|trust)\b"
_COMPARED = r"[\s()]*(?:[=!<>]=|[<>]|in\s*\[(?:[^\]]*,)?)[\s()]*"
_RANK_WITH_TEXT = re.compile(rf'{_RANK}{_COMPARED}"|"{_COMPARED}{_RANK}')
_PATTERN = re.compile(r'\.\s*matches\s*\(\s*"(\d+)"\s*\)')


def _check(source: str) -> str:
    import cel

    if len(source) > LONGEST:
        raise ValueError(f"has more than {LONGEST:,} characters. Split it into several rules")
    try:
        program = cel.compile(source)
    except ValueError as error:
        at = re.search(r"<input>:(\d+):(\d+)", str(error))
        where = f" at line {at[1]}, column {at[2]}" if at else ""
        example = 'args.env == "prod" && speaker.tier < admin'
        raise ValueError(f"is not valid CEL{where}. Write it like {example}, with straight quotes") from None
    bare, strings = _without_strings(source)
    for name in program.variables():
        _known(name, _NAMES, also=(*_TYPES, *_BOUND.findall(bare)))
    for name in filter(re.compile(r"[A-Za-z]\w*").fullmatch, program.functions()):
        _known(name, _FUNCTIONS, also=_CONVERSIONS)
    for owner, field, string in _FIELD.findall(bare):
        name = field or cel.evaluate(strings[int(string)])
        _known(f"{owner}.{name}", tuple(f"{owner}.{known}" for known in FIELDS[owner]))
    if _RANK_WITH_TEXT.search(bare):
        raise ValueError("compares a tier with text. Leave out the quotes: speaker.tier >= admin")
    for string in _PATTERN.findall(bare):
        try:
            cel.evaluate(f'"".matches({strings[int(string)]})')
        except RuntimeError:
            raise ValueError("gives matches() a broken regular expression. Use RE2 syntax") from None
    return source


def _without_strings(source: str) -> tuple[str, list[str]]:
    strings: list[str] = []

    def number(found: re.Match[str]) -> str:
        if found[0].startswith("//"):
            return ""
        strings.append(found[0])
        return f'"{len(strings) - 1}"'

    return _STRING_OR_COMMENT.sub(number, source), strings


def _known(name: str, names: tuple[str, ...], also: tuple[str, ...] = ()) -> None:
    if name not in names and name not in also:
        fix = suggest(name, names, f"Use one of {', '.join(names)}")
        raise ValueError(f"uses {name}, which does not exist. {fix}")


Condition = Annotated[Text, AfterValidator(_check)]
