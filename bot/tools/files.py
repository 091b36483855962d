"""Tools for the workspace's files."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from os import fstat
from pathlib import Path

from bot import documents, folders
from bot.documents import Picture, Unreadable
from bot.domain.chat import File
from bot.domain.messages import Image
from bot.domain.people import Tier, Trust
from bot.domain.text import storable
from bot.domain.tools import Artifact, Effect, Output, ToolFailed
from bot.tools import reading
from bot.tools.builtins import OFFSET, PAGE_FOOTER, page
from bot.tools.desk import THREAD, Desk, Spot, explained
from bot.tools.tool import Listed, Use, rule, takes
from bot.tools.workspace import safe_name

MOST_LISTED = 500
MOST_MATCHES = 100
_SEARCHED_BYTES = 200 << 20
_AROUND = 100
Work = Callable[[Use, Desk], Awaitable[Output]]


@dataclass(frozen=True, slots=True)
class _Entry:
    name: str
    """As a call would give it."""
    spot: Spot
    found: folders.Found


def _load(spot: Spot) -> tuple[bytes, str | None]:
    """The file's bytes, and its text if it is plain text."""
    with spot.open() as file:
        content = file.read(min(fstat(file.fileno()).st_size, documents.MAX_BYTES + 1))
    if len(content) > documents.MAX_BYTES:
        raise ToolFailed(
            f"The file is over {documents.MAX_BYTES >> 20} MB, which is too large for this tool."
        )
    return content, reading.text_of(content)


async def _read(use: Use, desk: Desk) -> Output:
    name, workspace = use.arguments["name"], desk.workspace
    offset, length = int(use.arguments.get("offset", 0)), use.page - PAGE_FOOTER
    content, whole = await asyncio.to_thread(lambda: _load(desk.spot(name)))
    if whole is not None:
        whole = whole.removeprefix("\ufeff")
        text, total = whole[offset : offset + length], len(whole)
    else:
        readable = await asyncio.to_thread(reading.cached_text, workspace, name, content)
        if not readable.exists():
            match await reading.digest(workspace, name, content):
                case Unreadable(reason), _:
                    raise ToolFailed(reason)
                case Picture(media_type, description), small:
                    return Output(description, images=(Image(workspace.stored(small), media_type),))
        text, total = await asyncio.to_thread(documents.read_page, readable, offset, length)
    how = f"read_file(name={json.dumps(name, ensure_ascii=False)}"
    return Output(page(text, how, offset, total) or f"The file ends at offset {total}.")


def _write(use: Use, desk: Desk) -> Output:
    return _save(desk, desk.spot(use.arguments["name"]), use.arguments["text"])


def _edit(use: Use, desk: Desk) -> Output:
    with desk.workspace.locked():
        return _replace(desk, desk.spot(use.arguments["name"]), use.arguments["old"], use.arguments["new"])


def _replace(desk: Desk, spot: Spot, old: str, new: str) -> Output:
    _, text = _load(spot)
    if text is None:
        raise ToolFailed("Only UTF-8 text can be edited.")
    if "\r\n" in text and text.count("\r\n") == text.count("\n"):
        old, new = (part.replace("\r\n", "\n").replace("\n", "\r\n") for part in (old, new))
    if (first := text.find(old)) < 0:
        raise ToolFailed("Nothing was changed: `old` is not in the file. Read it, and copy the text exactly.")
    if text.find(old, first + 1) >= 0:
        raise ToolFailed("Nothing was changed: `old` is there more than once. Add the text around it.")
    return _save(desk, spot, text.replace(old, new))


def _save(desk: Desk, spot: Spot, text: str) -> Output:
    desk.write(spot, storable(text).encode())
    return Output(f"Saved as {spot.name}.", artifacts=desk.made([spot]))


def _below(use: Use, desk: Desk) -> list[_Entry]:
    """Uppermost first, and without the insides of a `.git`."""
    start = desk.spot(use.arguments.get("folder", ""))
    with folders.inside(start.folder, start.parts):  # It raises if there is no such folder.
        entries = list(_walk(desk, start))
    if desk.workspace.lasting and start == Spot(desk.root, ()):
        entries += _walk(desk, Spot(desk.workspace.own, ()))
    return sorted(entries, key=lambda entry: (len(entry.spot.parts), entry.name))


def _walk(desk: Desk, start: Spot) -> Iterator[_Entry]:
    prefix = "" if start.folder == desk.root else f"{THREAD}/"
    for found in folders.walk(start.folder, start.parts):
        if ".git" not in found.parts[len(start.parts) : -1]:
            yield _Entry(prefix + found.name, Spot(start.folder, found.parts), found)


def _list(use: Use, desk: Desk) -> Output:
    entries = _below(use, desk)
    lines = sorted(entry.name + _about(entry.found) for entry in entries[:MOST_LISTED])
    if len(entries) > MOST_LISTED:
        lines.append(f"[And {len(entries) - MOST_LISTED:,} more. Name a folder.]")
    return Output("\n".join(lines) or "No files.")


def _about(found: folders.Found) -> str:
    if found.is_file:
        return f" ({found.stat.st_size:,} bytes)"
    return "/" if found.is_folder else " (a link or a special file)"


def _search(use: Use, desk: Desk) -> Output:
    lines, unread, budget = list[str](), 0, _SEARCHED_BYTES
    for file in (entry for entry in _below(use, desk) if entry.found.is_file):
        text = _searchable(desk, file.spot) if budget > 0 else None
        budget -= min(file.found.stat.st_size, documents.MAX_BYTES)
        if text is None:
            unread += 1
            continue
        for match in _matches(text, use.arguments["text"].lower()):
            if len(lines) == MOST_MATCHES:
                return Output("\n".join([*lines, "[There are more. Narrow the search.]"]))
            lines.append(f"{file.name}:{match}")
    skipped = [f"[Files not searched, being too large or not read as text yet: {unread}]"] if unread else []
    return Output("\n".join([*(lines or ["No match."]), *skipped]))


def _searchable(desk: Desk, spot: Spot) -> str | None:
    with suppress(OSError, ToolFailed):
        content, text = _load(spot)
        if text is not None:
            return text
        return reading.cached_text(desk.workspace, spot.name, content).read_text("utf-8")
    return None


def _matches(text: str, wanted: str) -> Iterator[str]:
    if wanted in text.lower():
        for number, line in enumerate(text.split("\n"), 1):
            if (at := line.lower().find(wanted)) >= 0:
                yield f"{number}: {line[max(0, at - _AROUND) : at + len(wanted) + _AROUND].strip()}"


async def _post(use: Use, desk: Desk) -> Output:
    spot, most = desk.spot(use.arguments["name"]), use.scope.upload_limit
    with spot.open() as file:
        if not 0 < (size := fstat(file.fileno()).st_size) <= most:
            raise ToolFailed(f"The file has {size:,} bytes. This platform takes 1 to {most:,}.")
        kept = await asyncio.to_thread(desk.workspace.keep, spot.name, file)
    use.scope.post(File(safe_name(spot.parts[-1]), path=Path(kept)))
    return Output("Posted.", artifacts=(Artifact(spot.name, kept),))


def _blocking(work: Callable[[Use, Desk], Output]) -> Work:
    return lambda use, desk: asyncio.to_thread(work, use, desk)


def file_tools(*, outside: bool) -> list[Listed]:
    """`outside` says that a shell can bring in files from elsewhere, even one that was then cut off."""

    def tool(name: str, about: str, schema: dict[str, object], work: Work, effect: Effect) -> Listed:
        reads = effect is Effect.READ

        async def run(use: Use) -> Output:
            desk = await Desk.of(use.scope, writing=not reads)
            with explained():
                output = desk.output(await work(use, desk))
            return replace(output, trust=Trust.UNTRUSTED) if outside and reads else output

        return Listed(name, about, schema, rule(Tier.GUEST if reads else Tier.MEMBER, effect), run)

    name, text = {"type": "string", "maxLength": 300}, {"type": "string"}
    some = text | {"minLength": 1}
    return [
        tool(
            "read_file",
            "Read a page of an attached or written file.",
            takes({"name": name}, optional={"offset": OFFSET}),
            _read,
            Effect.READ,
        ),
        tool("list_files", "List the workspace.", takes({}, {"folder": name}), _blocking(_list), Effect.READ),
        tool(
            "search_files",
            "Find lines that hold this text, in any case.",
            takes({"text": some}, optional={"folder": name}),
            _blocking(_search),
            Effect.READ,
        ),
        tool(
            "write_file",
            "Create or replace a text file.",
            takes({"name": name, "text": text}),
            _blocking(_write),
            Effect.LOCAL,
        ),
        tool(
            "edit_file",
            "Replace text that occurs once in a file.",
            takes({"name": name, "old": some, "new": text}),
            _blocking(_edit),
            Effect.LOCAL,
        ),
        tool("post_file", "Post a file in the thread.", takes({"name": name}), _post, Effect.LOCAL),
    ]
