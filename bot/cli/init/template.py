"""Fills in the bundled config, so that its comments and examples come along.

The template is paragraphs, each with at most one table, which may be commented out.
"""

import re
from collections.abc import Mapping

import tomlkit

from bot.cli.init.plan import Table
from bot.config.bundled import bundled

_HEADER = re.compile(r"^(?:# )?\[([\w.]+)\]", re.MULTILINE)
_COMMENT_COLUMN = 40


def render(tables: Mapping[str, Table]) -> str:
    """A table of the template that is not given is commented out."""
    template = (bundled("config") / "threadhand.toml").read_text(encoding="utf-8")
    left, paragraphs = dict(tables), []
    for paragraph in template.strip().split("\n\n"):
        header = _HEADER.search(paragraph)
        if header and header[1] in left:
            paragraph = _filled(_set_line(paragraph, header[0], f"[{header[1]}]"), left.pop(header[1]))
        elif header:
            paragraph = re.sub(r"(?m)^(?!#)", "# ", paragraph)
        paragraphs.append(paragraph)
    for name, table in left.items():
        paragraphs.append(_filled(f"[{tomlkit.key(name.split('.', 1)).as_string()}]", table))
    return "\n\n".join(paragraphs) + "\n"


def _filled(paragraph: str, table: Table) -> str:
    for key, value in table.items():
        line = f"{key} = {_written(value)}"
        example = re.search(rf"(?m)^(?:# )?{key} = .*?(?= +# |$)", paragraph)
        paragraph = _set_line(paragraph, example[0], line) if example else f"{paragraph}\n{line}"
    return paragraph


def _set_line(paragraph: str, old: str, new: str) -> str:
    """Replace the start of a line, and keep its comment in its column."""
    pattern = rf"(?m)^{re.escape(old)} *(.*)$"
    return re.sub(pattern, lambda line: f"{new:{_COMMENT_COLUMN}} {line[1]}".rstrip(), paragraph, count=1)


def _written(value: object) -> str:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value)
        return table.as_string()
    return str(tomlkit.item(value).as_string())
