"""From Markdown to rich text, for the Home tab, which takes no Markdown block. Rich text never pings."""

from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from bot.channels.slack.api import Json

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_STYLES = {"strong": "bold", "heading": "bold", "th": "bold", "em": "italic", "s": "strike"}
_ENDINGS = {"paragraph": "\n", "heading": "\n", "tr": "\n", "th": "   ", "td": "   "}


def sections(markdown: str) -> list[Json]:
    found = []
    for node in SyntaxTreeNode(_PARSER.parse(markdown)).children:
        if pieces := [piece for piece in _pieces(node, {}) if piece["text"]]:
            kind = "preformatted" if node.type in ("fence", "code_block") else "section"
            found.append({"type": f"rich_text_{kind}", "elements": pieces})
    return found


def _pieces(node: SyntaxTreeNode, look: Json) -> Iterator[Json]:
    if style := "code" if node.type == "code_inline" else _STYLES.get(node.type):
        look = {**look, "style": {**look.get("style", {}), style: True}}
    match node.type:
        case "link" if str(node.attrs["href"]).startswith(("https://", "http://")):
            look = {**look, "type": "link", "url": node.attrs["href"]}
        case "list_item":
            yield _text(f"{node.info}. " if node.info else "• ")
        case "softbreak" | "hardbreak":
            yield _text("\n")
        case "text" | "text_special" | "code_inline" | "fence" | "code_block":
            yield {**_text(node.content), **look}
    for child in node.children:
        yield from _pieces(child, look)
    yield _text(_ENDINGS.get(node.type, ""))


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
