"""A conversation's files: a folder that tools may change, and copies that nothing changes."""

import fcntl
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from io import BytesIO
from itertools import count
from pathlib import Path, PurePosixPath
from secrets import token_hex
from typing import BinaryIO

from bot import folders
from bot.config.settings import Settings
from bot.config.workspace import WorkspaceSettings
from bot.domain.errors import SetupError
from bot.domain.people import Tier
from bot.domain.tools import ToolFailed

_DEFAULTS = WorkspaceSettings()
_LONGEST_NAME = 50
"""In characters. At four bytes each, and with a prefix, it stays within what file systems allow."""
FULL = "The workspace is full. Delete files, or have the speaker start a new thread."


@dataclass(frozen=True, slots=True)
class Workspace:
    data_dir: Path
    conversation: int
    era: int = 0
    lasting: str | None = None
    """The name of a folder that a persona keeps for the whole place, and that tools then work in."""
    settings: WorkspaceSettings = _DEFAULTS
    config_folder: Path = Path()
    turn: int = 0
    """Whose files it makes. 0 for attachments, which go with their message."""

    @property
    def _all_eras(self) -> Path:
        return folders.of_conversation(self.data_dir, self.conversation)

    @property
    def _base(self) -> Path:
        if self.lasting:
            return folders.of_lasting(self.data_dir) / self.lasting
        return self._all_eras / str(self.era)

    def _own(self, name: str) -> Path:
        (folder := self._all_eras / str(self.era) / name).mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder

    @property
    def unshared(self) -> "Workspace":
        return replace(self, lasting=None)

    @property
    def own(self) -> Path:
        """Where attachments arrive. It is `root` too, unless the workspace is a lasting one."""
        return self._own("workspace")

    @property
    def root(self) -> Path:
        """Made on demand, with its seed files. Open what is in it only through `folders`."""
        root, seeded = self._base / "workspace", self._base / "seeded"
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not seeded.exists():
            with self.locked():
                if self.settings.seed and not seeded.exists():
                    _copy_seed(self.config_folder / self.settings.seed, root)
                seeded.touch()
        return root

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Against other conversations and processes, once `root` exists. It blocks, and must not nest."""
        with folders.inside(self._base, ()) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @property
    def audience(self) -> Tier:
        """The narrowest of any conversation that could write to a lasting workspace."""
        marked = (tier for tier in Tier if self.lasting and (self._base / f"audience-{tier}").exists())
        return max(marked, default=Tier.GUEST)

    def entered(self, clearance: Tier, writer: Tier = Tier.GUEST) -> "Workspace":
        """The one to use in a place of that clearance. `writer` is the audience of what may get written.

        A lasting workspace that holds too much for the place gives way to the conversation's own.
        """
        if self.audience > clearance:
            return self.unshared
        if self.lasting and writer > self.audience:
            self._base.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self._base / f"audience-{writer}").touch()
        return self

    def scratch(self, name: str = "") -> Path:
        """An unused path that no sandbox can reach."""
        return self._own("kept") / f"{token_hex(8)}-{safe_name(name)}"

    def keep(self, name: str, content: bytes | BinaryIO) -> str:
        """A copy that never changes, as the store refers to it. It blocks, and may raise `ToolFailed`."""
        source = BytesIO(content) if isinstance(content, bytes) else content
        if (size := source.seek(0, os.SEEK_END)) > self.unshared.room():
            raise ToolFailed(FULL)
        self.note([copy := self._copy(name, source, size)])
        return self.stored(copy)

    def keep_version(self, name: str, source: BinaryIO, size: int) -> str:
        """Likewise, in place of any that the turn kept of that file before. The caller minds the quota."""
        version = self._own("kept") / f"{self.turn}-{sha256(os.fsencode(name)).hexdigest()[:16]}"
        self.note([version])
        return self.stored(self._copy(name, source, size).replace(version))

    def note(self, files: Sequence[Path]) -> None:
        """Record that the turn wrote these, so that they are erased with it."""
        if files and self.turn:
            folders.note_written(self.data_dir, self.conversation, self.turn, map(self.stored, files))

    def _copy(self, name: str, source: BinaryIO, size: int) -> Path:
        """No more than `size`, as something may be appending to it."""
        copy = self.scratch(name)
        source.seek(0)
        with copy.open("xb") as out:
            while block := source.read(min(1 << 20, size - out.tell())):
                out.write(block)
            out.flush()
            os.fsync(out.fileno())
        return copy

    def adopt(self, file: Path, name: str) -> Path:
        """Put a scratch file among the conversation's own, under an unused name like the given one."""
        wanted = self.own / safe_name(name)
        for n in count(1):
            free = wanted if n == 1 else wanted.with_stem(f"{wanted.stem[:30]}-{n}")
            with suppress(FileExistsError), folders.inside(self.own, ()) as fd:
                os.close(os.open(free.name, os.O_CREAT | os.O_EXCL, 0o600, dir_fd=fd))
                break
        return file.replace(free)

    def readable(self, fingerprint: str) -> Path:
        """Where a document's text is kept."""
        return self._own("readable") / fingerprint

    def stored(self, file: Path) -> str:
        """How the store refers to a file, so that the data folder can move."""
        return file.relative_to(self.data_dir).as_posix()

    def room(self) -> int:
        """Bytes left of the quota. Negative past it, and with too many files or too deep a folder."""
        left, entries = self.settings.megabytes << 20, self.settings.files
        for found in folders.walk(self._base if self.lasting else self._all_eras):
            entries -= 1 if len(found.parts) < folders.DEEPEST else self.settings.files
            left -= max(found.stat.st_size, 512 * found.stat.st_blocks) if found.is_file else 0
        return left if entries >= 0 else min(left, 0) + entries


def shared_folder(settings: Settings, path: Path, key: str) -> Path:
    """The folder at `path`, whose files the config's `key` shows to the model. Raises `SetupError`."""
    folder, data = (settings.folder / path).resolve(), settings.data_dir.resolve()
    if not folder.is_dir():
        raise SetupError(f"{key} names {folder}, which is not a folder. Create it, or change the path.")
    holds_ours = settings.folder.resolve().is_relative_to(folder) or data.is_relative_to(folder)
    if holds_ours or folder.is_relative_to(data):
        raise SetupError(
            f"{key} would expose the config's folder or the data folder. Name a folder of its own."
        )
    return folder


def _copy_seed(seed: Path, root: Path) -> None:
    """No command has run in `root` yet. An attachment that is there already keeps its name."""
    for folder, _, names in os.walk(seed):
        for file in (Path(folder, name) for name in names):
            copy = root / file.relative_to(seed)
            if file.is_file() and not file.is_symlink() and not copy.exists():
                with suppress(FileExistsError, NotADirectoryError):
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, copy)
                    copy.chmod(file.stat().st_mode & 0o700 | 0o600)


def safe_name(name: str) -> str:
    """One path component that is not hidden. Applying it twice changes nothing."""
    path = PurePosixPath(re.sub(r"[^\w .()+-]", "_", name).strip(" .") or "file")
    suffix = path.suffix[:10]
    return (path.stem[: _LONGEST_NAME - len(suffix)] + suffix).strip(" .")
