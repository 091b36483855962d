"""From a tool's result to our `Output`."""

import asyncio
import json
import mimetypes
from base64 import b64decode
from pathlib import PurePosixPath

from mcp import types
from pydantic_core import from_json

from bot.documents import Document, Picture, Unreadable
from bot.domain.messages import Image
from bot.domain.tools import Artifact, Output, ToolFailed
from bot.tools import reading
from bot.tools.desk import MOST_ARTIFACTS
from bot.tools.scope import Scope
from bot.tools.tool import digest

_MOST_FILES = 8
_LONGEST_URL = 2000
_WRAPPERS = ({"result"}, {"content"})
"""Under such a key, the official servers repeat a result that is not an object."""


async def output(result: types.CallToolResult, tool: str, scope: Scope) -> Output:
    parts: list[Output] = []
    files = 0
    for block in result.content:
        match block:
            case types.TextContent(text=text):
                parts.append(Output(text))
            case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
                parts.append(Output(text))
            case types.ResourceLink():
                parts.append(_link(block))
            case _ if (files := files + 1) > _MOST_FILES:
                parts.append(Output(f"[a file, left out: only {_MOST_FILES} are kept]"))
            case types.EmbeddedResource(resource=types.BlobResourceContents() as blob):
                parts.append(await _file(PurePosixPath(blob.uri).name, blob.mime_type, blob.blob, scope))
            case types.ImageContent() | types.AudioContent():
                # A turn lists each name once, so two screenshots must not share one.
                name = f"{tool}-{digest(block.data)[:6]}"
                parts.append(await _file(name, block.mime_type, block.data, scope))
    if _says_more(result):
        parts.insert(0, Output(json.dumps(result.structured_content, ensure_ascii=False)))
    silence = "The tool failed, and gave no reason." if result.is_error else ""
    return Output(
        "\n".join(part.text for part in parts if part.text) or silence,
        images=tuple(image for part in parts for image in part.images),
        artifacts=tuple(artifact for part in parts for artifact in part.artifacts)[:MOST_ARTIFACTS],
        failed=result.is_error,
    )


def _says_more(result: types.CallToolResult) -> bool:
    """Whether there is structured content that the text does not repeat."""
    if (structured := result.structured_content) is None:
        return False
    if isinstance(structured, dict) and result.content and set(structured) in _WRAPPERS:
        return False
    texts = (block.text for block in result.content if isinstance(block, types.TextContent))
    return not any(map(_is_json, texts))


def _is_json(text: str) -> bool:
    try:
        return isinstance(from_json(text), dict | list)
    except ValueError:
        return False


def _link(link: types.ResourceLink) -> Output:
    listed = (Artifact(link.name[:200], url=link.uri),) if len(link.uri) <= _LONGEST_URL else ()
    return Output(f"[link to {link.name}: {link.uri}]", artifacts=listed)


async def _file(name: str, media_type: str | None, encoded: str, scope: Scope) -> Output:
    """The call has run, so a file that cannot be kept does not make it a failure."""
    workspace, name = scope.workspace, name[-100:] or "file"
    if not mimetypes.guess_type(name)[0]:
        name += mimetypes.guess_extension(media_type or "") or ""
    try:
        content = b64decode(encoded)
        kept = (Artifact(name, await asyncio.to_thread(workspace.keep, name, content)),)
    except ValueError:
        return Output(f"[{name}, left out: it is not valid base64]")
    except ToolFailed as full:
        return Output(f"[{name}, left out. {full}]")
    found, readable = await reading.digest(workspace, name, content)
    match found:
        case Picture():
            image = Image(workspace.stored(readable), found.media_type)
            return Output(f"[{name}: {found.description}]", images=(image,), artifacts=kept)
        case Document():
            text = await asyncio.to_thread(readable.read_text, "utf-8")
            return Output(f"[{name}: {found.description}]\n{text}", artifacts=kept)
        case Unreadable():
            return Output(f"[{name}, kept but not shown: {found.reason}]", artifacts=kept)
