"""Templates and their filters. All text is escaped, and `markdown` alone makes markup from any."""

import json
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from bot.domain import voice
from bot.domain.chat import EDIT_FORM, FORM
from bot.domain.people import Tier
from bot.domain.voice import schedules

LONGEST_MARKDOWN = 20_000
"""Longer text is shown as it stands, since parsing it would hold up the event loop."""
KEPT_TEXTS = 128
"""Parsing is a large part of a page's cost, and pages and cards are shown again and again."""


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


_MARKDOWN = _Markdown("js-default", {"html": False, "breaks": True}).disable("image")


@lru_cache(KEPT_TEXTS)
def markdown(text: str) -> Markup:
    if len(text) > LONGEST_MARKDOWN:
        return Markup('<p class="plain">{}</p>').format(text)
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        token.attrs.pop("style", None)  # A table's alignment, which the content security policy forbids.
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def inline(text: str) -> Markup:
    return Markup(_MARKDOWN.renderInline(text))


def when(at: float | datetime) -> Markup:
    """The script puts it in the reader's own zone."""
    moment = at if isinstance(at, datetime) else datetime.fromtimestamp(at, UTC)
    return Markup(f'<time datetime="{moment:%Y-%m-%dT%H:%M:%SZ}">{moment:%Y-%m-%d %H:%M} UTC</time>')


def dollars(amount: float) -> str:
    return f"${amount:,.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


def as_json(value: Any, indent: int | None = 2) -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False)


def label(name: object) -> str:
    return str(name).replace("_", " ").capitalize()


TEMPLATES = Environment(
    loader=PackageLoader("bot.web.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {f.__name__: f for f in (markdown, inline, when, dollars, duration, as_json, label)}
TEMPLATES.filters |= {"counted": voice.count, "shorten": voice.shorten}
TEMPLATES.globals |= {"Tier": Tier, "FORM": FORM, "EDIT_FORM": EDIT_FORM, "schedule_words": schedules}


def render(template: str, **values: Any) -> str:
    """A lone surrogate, which JSON may hold and UTF-8 may not, becomes its escape."""
    return TEMPLATES.get_template(template).render(values).encode(errors="backslashreplace").decode()
