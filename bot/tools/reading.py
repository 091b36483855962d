"""A file as a model can take it. Parsers get its bytes, and write where no sandbox can reach."""

import asyncio
import os
from hashlib import sha256
from pathlib import Path, PurePosixPath

from bot.documents import Digested, Document, intake
from bot.tools.workspace import Workspace


def text_of(content: bytes) -> str | None:
    """None unless it is plain text. A byte-order mark stays."""
    try:
        return None if b"\0" in content or content[:16].lstrip().startswith(b"%PDF-") else content.decode()
    except UnicodeDecodeError:
        return None


def cached_text(workspace: Workspace, name: str, content: bytes) -> Path:
    """Named by content, so that a changed file never gets the text of an earlier version."""
    fingerprint = sha256(os.fsencode(PurePosixPath(name).name) + b"/")
    fingerprint.update(content)
    return workspace.readable(fingerprint.hexdigest())


async def digest(workspace: Workspace, name: str, content: bytes) -> tuple[Digested, Path]:
    """What it is, and where its text or its small picture now lies."""
    out = workspace.scratch()
    found = await intake.digest(content, name, out)
    if isinstance(found, Document):
        out = out.replace(await asyncio.to_thread(cached_text, workspace, name, content))
    workspace.note([out])
    return found, out
