"""A conversation's files. None is ever overwritten, so the log and the outbox can point at them."""

import re
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath

from bot.config.workspace import WorkspaceSettings

_DEFAULTS = WorkspaceSettings()
MOST_BYTES = 500 * 2**20
_LONGEST_NAME = 60
"""In characters. At four bytes each, it stays within what file systems allow."""


@dataclass(frozen=True, slots=True)
class Workspace:
    data_dir: Path
    conversation: int
    era: int = 0
    lasting: str | None = None
    """The name of a folder that a persona keeps for the whole place, and that tools then work in."""
    settings: WorkspaceSettings = _DEFAULTS
    config_folder: Path = Path()

    @property
    def _all_eras(self) -> Path:
        return self.data_dir / "files" / str(self.conversation)

    @property
    def _root(self) -> Path:
        return self._all_eras / str(self.era)

    def find(self, name: str) -> Path | None:
        file = self._root / "workspace" / _safe(name)
        return file if file.is_file() else None

    def create(self, name: str) -> Path:
        """A new, empty file, with a name like the given one."""
        wanted = self._root / "workspace" / _safe(name)
        wanted.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        names = (wanted if n == 1 else wanted.with_stem(f"{wanted.stem[:40]}-{n}") for n in count(1))
        file = next(file for file in names if not file.exists())
        file.touch(mode=0o600, exist_ok=False)
        return file

    def readable(self, file: Path) -> Path:
        """Where the form that a model reads is kept: the text of a document, or a picture made small."""
        (folder := self._root / "readable").mkdir(mode=0o700, exist_ok=True)
        return folder / file.name

    def stored(self, file: Path) -> str:
        """How the store refers to a file, so that the data folder can move."""
        return file.relative_to(self.data_dir).as_posix()

    def is_full(self) -> bool:
        return sum(file.stat().st_size for file in self._all_eras.glob("*/*/*")) >= MOST_BYTES


def _safe(name: str) -> str:
    """One path component that is not hidden. Applying it twice changes nothing."""
    path = PurePosixPath(re.sub(r"[^\w .()+-]", "_", name).strip(" .") or "file")
    suffix = path.suffix[:10]
    return (path.stem[: _LONGEST_NAME - len(suffix)] + suffix).strip(" .")
