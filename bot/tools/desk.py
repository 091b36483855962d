"""The workspace as one call may use it: names, safe reads and writes, and what the call made."""

import asyncio
import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from bot import folders
from bot.domain.people import Tier, Trust
from bot.domain.tools import Artifact, Output, ToolFailed
from bot.tools.scope import Scope
from bot.tools.workspace import FULL, Workspace

ROOT, THREAD = "/workspace", "/thread"
"""As a command sees them. The second holds the conversation's own files, beside a lasting workspace."""
NO_FILE = "This conversation has no file of that name."
MOST_ARTIFACTS = 20
_LARGEST_COPY = 25 << 20
_LINK = "A part of that name is a link or a file, not a folder. Links are not followed: use the real name."
_FAULTS = {
    errno.ENOENT: NO_FILE,
    errno.ELOOP: "That is a link. Links are not followed: use the real name.",
    errno.ENOTDIR: _LINK,
    errno.EISDIR: "That is a folder.",
    errno.ENXIO: "That is not a regular file.",
}
_SET_ASIDE = "[The lasting workspace is not for all who can now read this place. This is the thread's own.]"


@dataclass(frozen=True, slots=True)
class Spot:
    folder: Path
    parts: tuple[str, ...]

    @property
    def name(self) -> str:
        return "/".join(self.parts)

    def open(self) -> BinaryIO:
        return folders.open_file(self.folder, self.parts or (".",))


@contextmanager
def explained() -> Iterator[None]:
    """What the file system refuses becomes the call's result, with no path of the host in it."""
    try:
        yield
    except OSError as error:
        number = error.errno or errno.EIO
        raise ToolFailed(_FAULTS.get(number, f"That failed: {os.strerror(number)}.")) from None


@dataclass(frozen=True, slots=True)
class Desk:
    """Its methods block."""

    workspace: Workspace
    root: Path
    set_aside: bool

    @classmethod
    async def of(cls, scope: Scope, *, writing: bool, brings: Tier = Tier.GUEST) -> "Desk":
        """`brings` is the audience of what the call itself may bring in."""
        workspace = scope.workspace
        if workspace.lasting:
            writer = max(scope.audience, brings) if writing else Tier.GUEST
            workspace = workspace.entered(await scope.clearance(), writer)
        with explained():
            root = await asyncio.to_thread(lambda: workspace.root)
        return cls(workspace, root, workspace != scope.workspace)

    def output(self, output: Output) -> Output:
        """What comes from a lasting workspace was written in other conversations."""
        if self.set_aside:
            return replace(output, text=f"{_SET_ASIDE}\n{output.text}")
        if not self.workspace.lasting:
            return output
        return replace(output, trust=Trust.UNTRUSTED, audience=max(output.audience, self.workspace.audience))

    def spot(self, name: str) -> Spot:
        """A bare name means the conversation's own file, if it has one: that is how attachments are named."""
        parts = tuple(part for part in name.split("/") if part not in ("", "."))
        if ".." in parts or "\0" in name or len(parts) > folders.DEEPEST // 2:
            raise ToolFailed(NO_FILE)
        own = self.workspace.own
        if not name.startswith("/"):
            return Spot(own if len(parts) == 1 and os.path.lexists(own / parts[0]) else self.root, parts)
        if not parts or not (folder := {ROOT: self.root, THREAD: own}.get(f"/{parts[0]}")):
            raise ToolFailed(NO_FILE)
        return Spot(folder, parts[1:])

    def write(self, spot: Spot, content: bytes) -> None:
        """All or nothing. A link or a pipe of that name is replaced, not written to."""
        if not spot.parts:
            raise ToolFailed("Give the file a name.")
        size, mode = 0, 0o600
        with suppress(OSError), spot.open() as old:
            status = os.fstat(old.fileno())
            size, mode = status.st_size, status.st_mode & 0o777
        home = self.workspace if spot.folder == self.root else self.workspace.unshared
        if len(content) >= size and len(content) - size > home.room():
            raise ToolFailed(FULL)
        new = self.workspace.scratch()
        try:
            new.write_bytes(content)
            new.chmod(mode)
            with folders.inside(spot.folder, spot.parts[:-1], make=True) as parent:
                os.replace(new, spot.parts[-1], dst_dir_fd=parent)
        finally:
            new.unlink(missing_ok=True)

    def made(self, spots: Sequence[Spot], turn: int) -> tuple[Artifact, ...]:
        """Take note of files that a call wrote. The uppermost that are not hidden become artifacts."""
        workspace = self.workspace
        if workspace.lasting:
            shared = (workspace.stored(s.folder / s.name) for s in spots if s.folder == self.root)
            folders.note_shared(workspace.data_dir, workspace.conversation, shared)
        shown = [
            spot for spot in spots if not any(part.startswith((".", "__pycache__")) for part in spot.parts)
        ]
        shown.sort(key=lambda spot: (len(spot.parts), spot.parts))
        return tuple(self._artifacts(shown[:MOST_ARTIFACTS], turn)) if shown else ()

    def _artifacts(self, spots: Sequence[Spot], turn: int) -> Iterator[Artifact]:
        """Nobody asked for these copies, so they leave half of the quota alone."""
        room = self.workspace.unshared.room() - (self.workspace.settings.megabytes << 20) // 2
        for spot in spots:
            kept = None
            with suppress(OSError), spot.open() as file:
                if (size := os.fstat(file.fileno()).st_size) <= min(room, _LARGEST_COPY):
                    kept, room = self.workspace.keep_version(spot.name, file, size, turn), room - size
            yield Artifact(spot.name, kept)
