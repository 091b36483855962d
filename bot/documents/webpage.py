"""A web page as Markdown: its main text, and then the links that lie outside that."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urljoin

import trafilatura

from bot.documents.outcomes import Document
from bot.documents.output import writing

_OTHER_LINKS = 60
_NO_TEXT = "(No text was found. The page may need JavaScript, which is not run.)"


def read(content: bytes, out: Path, url: str, charset: str | None) -> Document:
    source = _decoded(content, charset)
    # trafilatura takes only whole documents, and browsers take fragments too.
    tree = trafilatura.load_html(source)
    if tree is None:
        tree = trafilatura.load_html(f"<html><body>{source}</body></html>")
    with writing(out) as sink:
        sink.write(_NO_TEXT if tree is None else _markdown(tree, url))
    return Document("Web page", sink.length)


def _decoded(content: bytes, charset: str | None) -> str:
    with suppress(LookupError, ValueError):
        return content.decode(charset or "utf-8")
    return trafilatura.utils.decode_file(content)


def _markdown(tree: Any, url: str) -> str:
    title, links = _line(tree.findtext(".//title") or ""), _resolve_links(tree, url)
    text = trafilatura.extract(tree, output_format="markdown", include_links=True, favor_recall=True)
    text = text or trafilatura.html2txt(tree) or _NO_TEXT
    # Markdown's escapes would spoil a URL that stands in the text.
    text = re.sub(r"https?://\S+", lambda url: url[0].replace("\\_", "_"), text)
    others = [f"- [{label}]({link})" for link, label in links.items() if f"({link})" not in text]
    listed = "\n".join(["Other links:", *others[:_OTHER_LINKS]]) if others else ""
    return "\n\n".join(filter(None, (title and f"Title: {title}", text, listed)))


def _resolve_links(tree: Any, url: str) -> dict[str, str]:
    """Make each one absolute, with nothing in it that would end it in Markdown. Returns their labels."""
    base = _absolute(url, tree.xpath("string(//base/@href)")) or url
    links: dict[str, str] = {}
    for anchor in tree.iterfind(".//a[@href]"):
        written = anchor.attrib.pop("href").strip()
        if not written.startswith("#") and (link := _absolute(base, written)):
            anchor.set("href", link)
            if label := _line(anchor.text_content()):
                links.setdefault(link, label)
        else:
            anchor.tag = "span"
    return links


def _absolute(base: str, link: str) -> str | None:
    try:
        link = quote(urljoin(base, link), safe="%/:?#@!$&'*+,;=[]")
    except ValueError:
        return None
    return link if link.startswith(("http://", "https://")) else None


def _line(text: str) -> str:
    return " ".join(text.split())[:200]
