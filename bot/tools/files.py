"""Tools for the conversation's own files."""

import asyncio
import json
from pathlib import Path
from typing import Any

from bot import documents
from bot.domain.chat import File
from bot.domain.people import Tier
from bot.domain.text import storable
from bot.domain.tools import Effect, ToolFailed
from bot.tools.builtins import OFFSET, PAGE_FOOTER, page
from bot.tools.scope import Scope
from bot.tools.tool import Listed, Use, rule, takes


def _find(arguments: dict[str, Any], scope: Scope) -> Path:
    if file := scope.workspace.find(arguments["name"]):
        return file
    raise ToolFailed("This conversation has no file of that name.")


async def _read(use: Use) -> str:
    arguments, scope, length = use.arguments, use.scope, use.page - PAGE_FOOTER
    file, offset = _find(arguments, scope), int(arguments.get("offset", 0))
    try:
        text, total = await asyncio.to_thread(
            documents.read_page, scope.workspace.readable(file), offset, length
        )
    except (FileNotFoundError, UnicodeError):
        raise ToolFailed("That file has no text.") from None
    how = f"read_file(name={json.dumps(file.name, ensure_ascii=False)}"
    return page(text, how, offset, total) or f"The file ends at offset {total}."


async def _write(use: Use) -> str:
    arguments, scope = use.arguments, use.scope
    if scope.workspace.is_full():
        raise ToolFailed("This conversation's workspace is full.")
    file = scope.workspace.create(arguments["name"])
    for copy in (file, scope.workspace.readable(file)):
        copy.write_bytes(storable(arguments["text"]).encode())
    return f"Saved as {file.name}."


async def _post(use: Use) -> str:
    arguments, scope = use.arguments, use.scope
    file = _find(arguments, scope)
    if not 0 < (size := file.stat().st_size) <= scope.upload_limit:
        raise ToolFailed(f"The file has {size:,} bytes. This platform takes 1 to {scope.upload_limit:,}.")
    scope.post(File(file.name, path=Path(scope.workspace.stored(file))))
    return "Posted."


def file_tools() -> list[Listed]:
    name = {"type": "string", "maxLength": 300}
    return [
        Listed(
            "read_file",
            "Read a page of an attached or written file.",
            takes({"name": name}, optional={"offset": OFFSET}),
            rule(Tier.GUEST),
            _read,
        ),
        Listed(
            "write_file",
            "Save text as a new file of this conversation.",
            takes({"name": name, "text": {"type": "string"}}),
            rule(Tier.MEMBER, Effect.LOCAL),
            _write,
        ),
        Listed(
            "post_file",
            "Post one of this conversation's files in the thread.",
            takes({"name": name}),
            rule(Tier.MEMBER, Effect.LOCAL),
            _post,
        ),
    ]
