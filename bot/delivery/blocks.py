"""Finds the blocks of a Markdown text, and what each needs in order to be cut."""

import re
from dataclasses import dataclass
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token


def _ends_quote(state: StateBlock, _line: int, _end: int, probing: bool) -> bool:
    """A quote ends at its first line without `>`. Looking further for lazy lines takes quadratic time."""
    return probing and state.parentType == "blockquote"


def _parser(*rules: str) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable(rules).disable(["inline", "reference"])
    parser.block.ruler.push("ends_quote", _ends_quote, {"alt": ["blockquote"]})
    return parser


_PARSER, _WITHOUT_TABLES = _parser("table"), _parser()
_CONTAINERS = re.compile(r"(?:[ \t>]|[-+*][ \t]|\d{1,9}[.)][ \t])*")
_LEAVES = {"paragraph_open", "heading_open", "hr", "code_block", "fence", "table_open"}


@dataclass(frozen=True, slots=True)
class Block:
    """A block that holds no others. Positions are offsets into the text."""

    start: int
    body: range
    """What lies between a fence's markers, or under a table's header. For other blocks, all of it."""
    end: int
    margin: str = ""
    """The indentation and quote marks that keep a line inside the enclosing lists and quotes."""
    head: str = ""
    """The lines that open the block again."""
    tail: str = ""
    """The line that closes it, if it is a fence."""
    code: bool = False


def parse(text: str) -> tuple[list[Block], list[int]]:
    """The innermost blocks, and the offsets at which the outermost ones start."""
    lines = text.split("\n")
    offsets = [0, *accumulate(len(line) + 1 for line in lines)]
    # Short rows are padded, at a cost for each cell. No real table has more cells than characters.
    cells = sum(
        part.count("\n") * max(line.count("|") for line in part.split("\n")) for part in text.split("\n\n")
    )
    parser = _PARSER if cells <= len(text) else _WITHOUT_TABLES
    spans = [(token, token.map[0], token.map[1]) for token in parser.parse(text + "\n") if token.map]
    blocks = [
        _block(token, lines[a:b], offsets[a], offsets[b]) for token, a, b in spans if token.type in _LEAVES
    ]
    return blocks, [offsets[first] for token, first, _ in spans if token.level == 0]


def _block(token: Token, lines: list[str], start: int, end: int) -> Block:
    containers = _CONTAINERS.match(lines[0])
    opening = containers[0] if containers else ""
    margin = re.sub(r"[^\s>]", " ", opening)
    match token.type:
        case "fence":
            closed = len(lines) > token.content.count("\n") + 1
            body = range(start + len(lines[0]) + 1, end - len(lines[-1]) - 1 if closed else end)
            marker, language = margin + token.markup, "".join(token.info.split()[:1])[:32]
            return Block(start, body, end, margin, f"{marker}{language}\n", marker, code=True)
        case "table_open":
            body = range(start + len(lines[0]) + len(lines[1]) + 2, end)
            return Block(start, body, end, margin, f"{margin}{lines[0][len(opening) :]}\n{lines[1]}\n")
        case _:
            return Block(start, range(start, end), end, margin, code=token.type == "code_block")
