"""DOCX, from its XML: python-docx's own text lacks tracked insertions, form controls and text boxes."""

from io import BytesIO
from pathlib import Path
from typing import Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from bot.documents.outcomes import Document
from bot.documents.output import count, writing
from bot.documents.word_lists import Element, Lists, value

_MARKS = {
    "tab": "\t",
    "ptab": "\t",
    "br": "\n",
    "cr": "\n",
    "noBreakHyphen": "-",
    "sym": "[symbol]",
    "pic": "[picture]",
    "imagedata": "[picture]",
    "chart": "[chart]",
    "relIds": "[diagram]",
    "altChunk": "[embedded document]\n",
    "OLEObject": "[embedded document]",
    # Properties, the second copy of a text box, and the old place of moved text.
    **dict.fromkeys(("pPr", "rPr", "sdtPr", "tblPr", "Fallback", "moveFrom"), ""),
}
_WRAPPERS = {
    "del": "[deleted: {}]",
    "txbxContent": "[text box: {}]",
    "oMath": "[equation, without layout: {}]",
}
_NOTES = ("footnote", "endnote", "comment")
_SCRIPTS = {"superscript": "^", "subscript": "_"}
_SIDE_PARTS = ("header", "footer", "footnotes", "endnotes", "comments")


def read_word(content: bytes, out: Path) -> Document:
    document = docx.Document(BytesIO(content))
    related = [
        (r.reltype.rpartition("/")[2], r.target_part)
        for r in document.part.rels.values()
        if not r.is_external
    ]
    numbering = next((parse_xml(part.blob) for kind, part in related if kind == "numbering"), None)
    lists = Lists(numbering, document.styles.element)
    body = _Walker(document.part, lists).inside(document.element.body)
    with writing(out) as sink:
        sink.write(body)
        for kind, part in related:
            if kind in _SIDE_PARTS and (text := _Walker(part, lists).inside(parse_xml(part.blob))).strip():
                sink.write(f"\n[{kind.capitalize()}]\n{text}")
    tables = sum(1 for _ in document.element.iter(qn("w:tbl")))
    size = count(len(body.split()), "word")
    return Document(f"DOCX, about {size}, {count(tables, 'table')}", sink.length)


class _Walker:
    def __init__(self, part: Any, lists: Lists) -> None:
        self._links = {id: link.target_ref for id, link in part.rels.items() if link.is_external}
        self._lists = lists

    def inside(self, element: Element) -> str:
        return "".join(map(self._text, element.iterchildren("{*}*")))

    def _text(self, element: Element) -> str:
        match tag := element.tag.rpartition("}")[2]:
            case "t" | "delText":
                return element.text or ""
            case "r":
                text, script = self.inside(element), _SCRIPTS.get(value(element, "rPr/vertAlign") or "")
                return f"{script}({text})" if script and element.find(qn("w:t")) is not None else text
            case "p":
                return f"{self._lists.label(element)}{self.inside(element)}\n"
            case "tbl":
                return f"\n{self.inside(element)}\n"
            case "tr":
                return f"|{' |' * int(value(element, 'trPr/gridBefore') or 0)}{self.inside(element)}\n"
            case "tc":
                text = self.inside(element).strip().replace("|", "\\|").replace("\n", "<br>")
                return f" {text}{' |' * int(value(element, 'tcPr/gridSpan') or 1)}"
            case "hyperlink" if link := self._links.get(element.get(qn("r:id"))):
                return f"[{self.inside(element)}]({link})"
            case "checkBox":
                checked = value(element, "checked", "1") or value(element, "default", "1")
                return "☒" if checked in ("1", "true") else "☐"
        return self._other(tag, element)

    def _other(self, tag: str, element: Element) -> str:
        if tag in _MARKS:
            return _MARKS[tag]
        text = self.inside(element)
        if (note := tag.removesuffix("Reference")) in _NOTES:
            mark = f"[{note} {element.get(qn('w:id'))}]"
            if tag.endswith("Reference"):
                return mark
            return f"{mark} {text.lstrip()}" if text.strip() else ""
        return _WRAPPERS[tag].format(text.rstrip("\n")) if tag in _WRAPPERS and text.strip() else text
