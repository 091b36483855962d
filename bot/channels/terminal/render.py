"""How posts look. Text from outside only ever becomes `Text` or parsed Markdown, never rich markup."""

import re
from dataclasses import dataclass
from typing import ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.markdown import Markdown, TableElement
from rich.padding import Padding
from rich.panel import Panel
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from bot.channels.terminal.buttons import command_for
from bot.domain.chat import Post
from bot.domain.people import Speaker

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_BUTTON_STYLES = {"plain": "bold", "primary": "bold green", "danger": "bold red"}
# With HTML on, rich would drop anything that looks like a tag, such as `List<T>`.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


def inert(text: str) -> str:
    """Spell out the characters that would drive a terminal or reorder a line."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def plain(text: str, style: str = "") -> Text:
    return Text(inert(text), style, overflow="fold")


class _WholeCells(TableElement):
    """Wraps a word that is wider than its column, where rich would cut it."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"
            yield table


class _Markdown(Markdown):
    elements: ClassVar = {**Markdown.elements, "table_open": _WholeCells}


@dataclass(frozen=True, slots=True)
class _Prose:
    source: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        markdown = _Markdown("", code_theme="ansi_dark", hyperlinks=False)
        markdown.parsed = _PARSER.parse(inert(self.source.replace("\r\n", "\n")))
        for block in markdown.parsed:
            for token in block.children or ():
                if token.type == "softbreak":  # In chat, a new line is meant as one.
                    token.type = "hardbreak"
        # Parsing decodes entities and percent escapes, which can bring control characters back.
        for segment in console.render(markdown, options):
            yield Segment(inert(segment.text), segment.style)


def body(post: Post) -> Group:
    parts: list[RenderableType] = [_Prose(post.text)]
    if post.verbatim:
        parts.append(plain(post.verbatim, "cyan"))
    if post.file:
        parts += [plain(post.file.name, "underline"), plain(str(post.file.path or post.file.text), "cyan")]
    return Group(*parts)


def label(speaker: Speaker) -> str:
    tier = str(speaker.tier)
    return inert(speaker.name if speaker.name.lower() == tier else f"{speaker.name} ({tier})")


def said(speaker: Speaker, text: str) -> Text:
    return Text.assemble((f"{label(speaker)} > ", "bold blue"), plain(text))


def message(post: Post) -> Group:
    return Group(Text("Threadhand", "bold magenta"), Padding(body(post), (0, 0, 0, 2)))


def card(number: int, post: Post) -> Panel:
    if not post.buttons:
        return Panel(body(post), title=f"Card {number}, updated", title_align="left", border_style="dim")
    buttons = [plain(command_for(button), _BUTTON_STYLES[button.style]) for button in post.buttons]
    content = Group(body(post), Text(), Text("   ").join(buttons))
    return Panel(content, title=f"Card {number}", title_align="left", border_style="yellow")
