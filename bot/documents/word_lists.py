"""The numbers of a DOCX's lists and headings. People cite them, and the file holds only rules to count by."""

import re
from collections import defaultdict
from functools import cache
from typing import Any

from docx.oxml.ns import qn

Element = Any

_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l"), (40, "xl")),
    *((10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)
_STYLE_DEPTH = 10


def value(element: Element, path: str, bare: str | None = None) -> str | None:
    """The `w:val` at a path such as `pPr/pStyle`, or `bare` if the element there has none."""
    found = None if element is None else element.find(_qualified(path))
    return None if found is None else found.get(qn("w:val"), bare)


@cache
def _qualified(path: str) -> str:
    return "/".join(qn(f"w:{step}") for step in path.split("/"))


def _index(parent: Element, tag: str, key: str) -> dict[str | None, Element]:
    children = () if parent is None else parent.iterchildren(qn(f"w:{tag}"))
    return {child.get(qn(f"w:{key}")): child for child in children}


class Lists:
    def __init__(self, numbering: Element, styles: Element) -> None:
        self._styles = _index(styles, "style", "styleId")
        self._lists = _index(numbering, "num", "numId")
        self._schemes = _index(numbering, "abstractNum", "abstractNumId")
        self._counters: dict[str | None, dict[int, int]] = defaultdict(dict)
        self._restarted: set[tuple[str, int]] = set()

    def label(self, paragraph: Element) -> str:
        """What goes before the paragraph's text. Call it once for each, in order."""
        style = value(self._styles.get(value(paragraph, "pPr/pStyle")), "name") or ""
        heading = re.fullmatch(r"heading (\d)", style, re.IGNORECASE)
        prefix = f"{'#' * int(heading[1])} " if heading else ""
        list_id = self._inherited(paragraph, "pPr/numPr/numId")
        if list_id is None or list_id not in self._lists:
            return prefix
        depth = min(8, int(self._inherited(paragraph, "pPr/numPr/ilvl") or 0))
        return f"{prefix or '  ' * depth}{self._next(list_id, depth)} "

    def _inherited(self, element: Element, path: str) -> str | None:
        """From the paragraph, its style, or a style that this is based on."""
        for _ in range(_STYLE_DEPTH):
            if found := value(element, path):
                return found
            element = self._styles.get(value(element, "pPr/pStyle") or value(element, "basedOn"))
            if element is None:
                break
        return None

    def _next(self, list_id: str, depth: int) -> str:
        """Lists of one scheme share their counters, unless one says where it starts."""
        scheme = value(self._lists[list_id], "abstractNumId")
        overrides = _index(self._lists[list_id], "lvlOverride", "ilvl")
        levels = _index(self._schemes.get(scheme), "lvl", "ilvl")
        for override in overrides.values():
            levels |= _index(override, "lvl", "ilvl")
        counters = {n: number for n, number in self._counters[scheme].items() if n <= depth}
        restart = value(overrides.get(str(depth)), "startOverride")
        if restart and (list_id, depth) not in self._restarted:
            self._restarted.add((list_id, depth))
            counters[depth] = int(restart)
        elif depth in counters:
            counters[depth] += 1
        for n in range(depth + 1):
            counters.setdefault(n, int(value(levels.get(str(n)), "start") or 0))
        self._counters[scheme] = counters
        return _label(levels, counters, depth)


def _label(levels: dict[str | None, Element], counters: dict[int, int], depth: int) -> str:
    level = levels.get(str(depth))
    if value(level, "numFmt") in (None, "bullet"):
        return "-"
    legal = value(level, "isLgl", "1") in ("1", "true")

    def numeral(match: re.Match[str]) -> str:
        n = int(match[1]) - 1
        return _numeral(counters.get(n, 1), "" if legal else value(levels.get(str(n)), "numFmt") or "")

    return re.sub(r"%(\d)", numeral, value(level, "lvlText") or "")


def _numeral(number: int, form: str) -> str:
    text = f"{number:02}" if form == "decimalZero" else str(number)
    if form.endswith("Letter") and 0 < number < 4000:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif form.endswith("Roman") and 0 < number < 4000:
        text = ""
        for worth, letters in _ROMAN:
            times, number = divmod(number, worth)
            text += letters * times
    return text.upper() if form.startswith("upper") else text
