"""Folders in which a sandbox may have put anything, and may be swapping it right now.

Every step is relative to an open folder and follows no link, so nothing here leaves the folder that it was
given. Nothing blocks on a pipe, and a mode that shuts the owner out is mended on the way.
"""

import errno
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO

DEEPEST = 64
"""A walk lists folders at this depth, and does not enter them."""
_GONE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EISDIR, errno.ENXIO)


@dataclass(frozen=True, slots=True)
class Found:
    parts: tuple[str, ...]
    stat: os.stat_result
    parent: int
    """The open folder that holds it, until the walk goes on."""

    @property
    def name(self) -> str:
        return "/".join(self.parts)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.stat.st_mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.stat.st_mode)


def _open(name: str | Path, parent: int | None, *, folder: bool) -> int:
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | (os.O_DIRECTORY if folder else 0)
    mode, needed = os.lstat(name, dir_fd=parent).st_mode, 0o700 if folder else 0o400
    if mode & needed != needed:
        with suppress(NotImplementedError, ValueError, PermissionError):  # A link by now, or not ours.
            os.chmod(name, stat.S_IMODE(mode) | needed, dir_fd=parent, follow_symlinks=False)
    return os.open(name, flags, dir_fd=parent)


@contextmanager
def _folder(name: str | Path, parent: int | None = None) -> Iterator[int]:
    fd = _open(name, parent, folder=True)
    try:
        yield fd
    finally:
        os.close(fd)


@contextmanager
def unless_gone() -> Iterator[None]:
    """Pass over what has been deleted meanwhile, or swapped for another kind of thing."""
    try:
        yield
    except OSError as error:
        if error.errno not in _GONE:
            raise


@contextmanager
def inside(root: Path, parts: Sequence[str], *, make: bool = False) -> Iterator[int]:
    """The open folder. No part may be `..` or hold a slash."""
    with ExitStack() as stack:
        fd = stack.enter_context(_folder(root.resolve()))
        for part in parts:
            if make:
                with suppress(FileExistsError):
                    os.mkdir(part, 0o700, dir_fd=fd)
            fd = stack.enter_context(_folder(part, fd))
        yield fd


def open_file(root: Path, parts: Sequence[str]) -> BinaryIO:
    """For reading. Raises `OSError` for anything but a regular file."""
    with inside(root, parts[:-1]) as parent:
        fd = _open(parts[-1], parent, folder=False)
    if not stat.S_ISREG(mode := os.fstat(fd).st_mode):
        os.close(fd)
        raise OSError(errno.EISDIR if stat.S_ISDIR(mode) else errno.ENXIO, "Not a regular file")
    return os.fdopen(fd, "rb")


def walk(root: Path, parts: Sequence[str] = ()) -> Iterator[Found]:
    """All that is below, each folder after its contents. Nothing, if there is no such folder."""
    with unless_gone(), inside(root, parts) as fd:
        yield from _walk(fd, tuple(parts))


def _walk(fd: int, above: tuple[str, ...]) -> Iterator[Found]:
    for name in os.listdir(fd):
        with unless_gone():
            found = Found((*above, name), os.lstat(name, dir_fd=fd), fd)
            if found.is_folder and len(found.parts) < DEEPEST:
                with _folder(name, fd) as below:
                    yield from _walk(below, found.parts)
            yield found


def remove(folder: Path) -> None:
    """With all that it holds, however deep."""
    while os.path.lexists(folder):
        for found in walk(folder):
            if not found.is_folder:
                os.unlink(found.parts[-1], dir_fd=found.parent)
            elif len(found.parts) < DEEPEST:
                _remove_if_empty(found.parts[-1], found.parent)
            else:  # Brought within reach of the next round.
                with _folder(found.parts[-1], found.parent):
                    os.rename(found.parts[-1], folder / token_hex(8), src_dir_fd=found.parent)
        _remove_if_empty(folder, None)


def _remove_if_empty(name: str | Path, parent: int | None) -> None:
    try:
        os.rmdir(name, dir_fd=parent)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.ENOENT):
            raise
