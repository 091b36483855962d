"""The workspace as one call may use it: names, safe reads and writes, and what the call made."""

import asyncio
import errno
import os
from collections.abc import Awaitable, Callable, Iterator, Sequence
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
Versions = dict[tuple[str, ...], tuple[int, int, int]]
"""Each file's inode, size and time of change, by its path."""


@dataclass(frozen=True, slots=True)
class Spot:
    folder: Path
    parts: tuple[str, ...]

    @property
    def name(self) -> str:
        return "/".join(self.parts)

    @property
    def hidden(self) -> bool:
        return any(part.startswith((".", "__pycache__")) for part in self.parts)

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
    """Its plain methods block."""

    workspace: Workspace
    root: Path
    set_aside: bool
    """Whether the thread's own folder stands in for a lasting one that holds too much for the place."""
    borrowed: bool
    """Whether it is another conversation's, whose trust floor this one does not have."""

    @classmethod
    async def of(cls, scope: Scope, *, writing: bool, brings: Tier = Tier.GUEST) -> "Desk":
        """`brings` is the audience of what the call itself may bring in."""
        workspace = scope.workspace
        if workspace.lasting:
            writer = max(scope.audience, brings) if writing else Tier.GUEST
            workspace = workspace.entered(await scope.clearance(), writer)
        with explained():
            root = await asyncio.to_thread(lambda: workspace.root)
        return cls(workspace, root, workspace != scope.workspace, bool(scope.info.bounds.workspace))

    def output(self, output: Output) -> Output:
        """What comes from a lasting workspace was written in other conversations."""
        if self.borrowed:
            output = replace(output, trust=Trust.UNTRUSTED)
        if self.set_aside:
            return replace(output, text=f"{_SET_ASIDE}\n{output.text}")
        if not self.workspace.lasting:
            return output
        return replace(output, trust=Trust.UNTRUSTED, audience=max(output.audience, self.workspace.audience))

    async def lend(self, run: Callable[[], Awaitable[Output]], *, writing: bool) -> Output:
        """Run a call of another program that works in `root` by itself, and take note of what it made."""
        if not writing:
            return self.output(await run())
        before = await asyncio.to_thread(self.versions)
        try:
            output = await run()
        finally:
            made = await asyncio.to_thread(self.made_since, before)
        return self.output(replace(output, artifacts=(*output.artifacts, *made)[:MOST_ARTIFACTS]))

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

    def versions(self) -> Versions:
        files = (found for found in folders.walk(self.root) if found.is_file)
        return {file.parts: (file.stat.st_ino, file.stat.st_size, file.stat.st_mtime_ns) for file in files}

    def made_since(self, before: Versions) -> tuple[Artifact, ...]:
        changed = (parts for parts, version in self.versions().items() if before.get(parts) != version)
        return self.made([Spot(self.root, parts) for parts in changed])

    def made(self, spots: Sequence[Spot]) -> tuple[Artifact, ...]:
        """Take note of files that a call wrote. The uppermost that are not hidden become artifacts."""
        self.workspace.note([spot.folder / spot.name for spot in spots])
        shown = sorted((s for s in spots if not s.hidden), key=lambda spot: (len(spot.parts), spot.parts))
        return tuple(self._artifacts(shown[:MOST_ARTIFACTS])) if shown else ()

    def _artifacts(self, spots: Sequence[Spot]) -> Iterator[Artifact]:
        """Nobody asked for these copies, so they leave half of the quota alone."""
        room = self.workspace.unshared.room() - (self.workspace.settings.megabytes << 20) // 2
        for spot in spots:
            kept = None
            with suppress(OSError), spot.open() as file:
                if (size := os.fstat(file.fileno()).st_size) <= min(room, _LARGEST_COPY):
                    kept = self.workspace.keep_version(spot.name, file, size)
                    room -= size
            yield Artifact(spot.name, kept)
