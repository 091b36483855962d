"""Shows an XLSX number as its format does, but never rounded, and a date always as ISO 8601."""

import re
from collections.abc import Callable
from datetime import datetime, time
from decimal import Decimal
from functools import partial

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.datetime import from_excel

Formatter = Callable[[str], str]
"""From a number as the file stores it."""

_DIGITS = 15
"""What a spreadsheet shows. Any more are the noise of binary fractions."""
# These ids mean what the reader's locale says: a currency that the file does not name, or an Asian date.
_BUILT_IN = {
    **BUILTIN_FORMATS,
    **dict.fromkeys((5, 6, 42), "#,##0"),
    **dict.fromkeys((7, 8, 44), "#,##0.00"),
    **dict.fromkeys((*range(27, 37), *range(50, 59), *range(71, 82)), "yyyy-mm-dd"),
}
_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[\$([^]-]*)[^]]*]|[_*].|\[[A-Za-z][^]]*]|(General|.)', re.DOTALL)
_NUMBER = re.compile(r"(L*%?L*)(G|[#?0,]*[#?0](?:\.0*[#?]*)?|\.0+)(L*%?L*)")
_SYMBOLS = {"General": "G", **{symbol: symbol for symbol in "0#?,.%/@E[;"}}


def formatter(id: int, code: str | None, epoch: datetime) -> Formatter:
    code = code or _BUILT_IN.get(id, "General")
    if is_timedelta_format(code):
        return _duration
    if is_date_format(code):
        return partial(_date, epoch)
    return general if code == "General" else _number(code)


def general(stored: str) -> str:
    if stored.isdigit():
        return stored
    short = f"{float(stored):.{_DIGITS}g}"
    return f"{Decimal(short):f}" if "e" in short and abs(Decimal(short).adjusted()) <= 20 else short


def _date(epoch: datetime, stored: str) -> str:
    serial = float(stored)
    if not 0 <= serial < 2_957_000:  # Past the year 9999.
        return general(stored)
    moment = from_excel(serial, epoch)
    text = moment.isoformat(timespec="milliseconds").removesuffix(".000")
    return text if isinstance(moment, time) else text.removesuffix("T00:00:00")


def _duration(stored: str) -> str:
    minutes, millis = divmod(round(abs(float(stored)) * 86_400_000), 60_000)
    sign = "-" if stored.startswith("-") else ""
    return f"{sign}{minutes // 60}:{minutes % 60:02}:{millis / 1000:06.3f}".removesuffix(".000")


def _number(code: str) -> Formatter:
    """Fractions, exponents, conditions and scaling by thousands give the bare number."""
    shape, texts = _tokens(code)
    first, *others = shape.split(";")
    if others and _words(texts, 0, first) != _words(texts, len(first) + 1, others[0]):
        return general  # Such as DR and CR, where one section's words would be wrong for the other's numbers.
    if match := _NUMBER.fullmatch(first):
        before, after = ("".join(texts[slice(*match.span(group))]) for group in (1, 3))
        digits = match[2]
        whole, _, decimals = digits.partition(".")
        places = whole.count("0"), decimals.count("0")
        return partial(_dressed, before, after, "%" in first, "," in digits, *places)
    if re.fullmatch("[0L]*0L*", first):
        return partial(_masked, "".join(texts[: len(first)]), [n for n, s in enumerate(first) if s == "0"])
    return general


def _tokens(code: str) -> tuple[str, list[str]]:
    """One letter for each character that the format shows, where L is a literal, and those characters."""
    shape, texts = "", list[str]()
    for quoted, escaped, currency, bare in _TOKEN.findall(code):
        text = "G" if bare == "General" else quoted or escaped or currency or bare
        shape += _SYMBOLS.get(bare, "L" * len(text))
        texts += text
    return shape, texts


def _words(texts: list[str], start: int, section: str) -> str:
    literals = (texts[n] for n, symbol in enumerate(section, start) if symbol in "L%")
    return "".join(text for text in literals if text not in "()+- ")


def _dressed(
    before: str, after: str, percent: bool, grouped: bool, width: int, places: int, stored: str
) -> str:
    number = Decimal(general(stored)).scaleb(2 if percent else 0)
    whole, _, decimals = format(number.copy_abs(), ",f" if grouped else "f").partition(".")
    digits = f"{whole.zfill(width)}.{decimals.ljust(places, '0')}".removesuffix(".")
    return f"-{before.lstrip('+')}{digits}{after}" if number < 0 else f"{before}{digits}{after}"


def _masked(mask: str, slots: list[int], stored: str) -> str:
    """A postcode or a phone number, such as 00000-0000."""
    digits = general(stored)
    if not digits.isdigit() or len(digits) > len(slots):
        return digits
    filled = dict(zip(slots, digits.zfill(len(slots)), strict=True))
    return "".join(filled.get(n, char) for n, char in enumerate(mask))
