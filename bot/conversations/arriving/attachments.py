"""Brings an attached file into the conversation's workspace, in a form that the model can read."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from bot import documents, folders
from bot.documents import Document, Picture, Unreadable
from bot.domain import voice
from bot.domain.channel import History, NoDownload
from bot.domain.chat import Attachment, MessageRef
from bot.domain.messages import Image
from bot.tools import reading
from bot.tools.workspace import Workspace

log = logging.getLogger(__name__)

DOWNLOAD_SECONDS = 60
_TOO_LARGE = Unreadable(voice.file_too_large(documents.MAX_BYTES))


@dataclass(frozen=True, slots=True)
class Fetched:
    name: str
    description: str
    paths: tuple[str, str]
    """The file, and its text or small picture, as the store refers to them."""
    image: Image | None = None


async def fetch(
    history: History, ref: MessageRef, attachment: Attachment, workspace: Workspace
) -> Fetched | Unreadable:
    if attachment.size > documents.MAX_BYTES:
        return _TOO_LARGE
    file: Path | None = None
    found: Fetched | Unreadable = Unreadable(voice.DOWNLOAD_FAILED)
    try:
        if await asyncio.to_thread(workspace.unshared.room) <= attachment.size:
            return Unreadable(voice.WORKSPACE_FULL)
        file = workspace.scratch()
        async with asyncio.timeout(DOWNLOAD_SECONDS):
            whole = await _save(history.download(ref, attachment), file)
        if not whole:
            return _TOO_LARGE
        content = await asyncio.to_thread(file.read_bytes)
        file = workspace.adopt(file, attachment.name)
        found = await _read(file, content, workspace)
    except NoDownload as refusal:
        found = Unreadable(voice.NOT_DOWNLOADED[refusal.why])
    except Exception as error:  # noqa: BLE001 - the message is answered without it
        log.warning("An attachment could not be fetched: %s", type(error).__name__)
    finally:
        if file and isinstance(found, Unreadable):
            folders.unlink(workspace.data_dir, workspace.stored(file))
    return found


async def _save(chunks: AsyncIterator[bytes], file: Path) -> bool:
    """False if it is too large. A platform's own figure may be missing."""
    with file.open("wb") as out:
        async for chunk in chunks:
            if out.tell() + len(chunk) > documents.MAX_BYTES:
                return False
            out.write(chunk)
        out.flush()
        await asyncio.to_thread(os.fsync, out.fileno())
    return True


async def _read(file: Path, content: bytes, workspace: Workspace) -> Fetched | Unreadable:
    found, readable = await reading.digest(workspace, file.name, content)
    paths = workspace.stored(file), workspace.stored(readable)
    match found:
        case Document():
            return Fetched(
                file.name, f"{found.description}; {found.length:,} characters for read_file", paths
            )
        case Picture():
            return Fetched(file.name, found.description, paths, Image(paths[1], found.media_type))
        case Unreadable():
            return found
