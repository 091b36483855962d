"""Where each conversation's files lie, which turn wrote which, and how they are erased."""

import json
import math
import os
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from bot.folders.access import inside, remove, unless_gone, walk

_NOTES = "written.jsonl"


def of_conversation(data_dir: Path, conversation: int) -> Path:
    return data_dir / "files" / str(conversation)


def of_lasting(data_dir: Path) -> Path:
    return data_dir / "files" / "lasting"


def unlink(data_dir: Path, stored: str, before: float = math.inf) -> None:
    """A file, by its path in the data folder, unless it is newer. A folder that has taken its name stays."""
    top, *above, name = stored.split("/")  # The top one is the operator's, who may have made it a link.
    with unless_gone(), inside(data_dir / top, above) as fd:
        status = os.lstat(name, dir_fd=fd)
        if not stat.S_ISDIR(status.st_mode) and _written(status) < before:
            os.unlink(name, dir_fd=fd)


def note_written(data_dir: Path, conversation: int, turn: int, stored: Iterable[str]) -> None:
    """Files that a turn wrote, so that they are erased with it, also from a lasting workspace."""
    (folder := of_conversation(data_dir, conversation)).mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / _NOTES).open("a") as notes:
        notes.write(_lines((turn, path) for path in stored))


def _lines(notes: Iterable[tuple[int, str]]) -> str:
    """Each starts a line, so that one that a crash tore does not spoil the next."""
    return "".join(f"\n{json.dumps(note)}" for note in notes)


def _erase_noted(data_dir: Path, conversation: int, turns: Collection[int] | None, before: float) -> None:
    """The notes of what is gone go too, as a name can tell as much as its file."""
    if not (file := of_conversation(data_dir, conversation) / _NOTES).exists():
        return
    notes = list[tuple[int, str]]()
    for line in dict.fromkeys(file.read_text().splitlines()):
        with suppress(ValueError):  # Torn by a crash.
            notes.append(tuple(json.loads(line)))
    for stored in {stored for turn, stored in notes if turns is None or turn in turns}:
        unlink(data_dir, stored, before)
    new = file.with_suffix(".new")
    new.write_text(_lines(note for note in notes if os.path.lexists(data_dir / note[1])))
    new.replace(file)


def erase_turns(data_dir: Path, conversation: int, turns: Collection[int]) -> None:
    """Each file that these turns wrote or changed, whoever has changed it since."""
    _erase_noted(data_dir, conversation, turns, math.inf)


def erase(data_dir: Path, conversation: int, before: float = math.inf) -> None:
    """A conversation's files, and those that it wrote in lasting workspaces. Or only the old ones."""
    folder = of_conversation(data_dir, conversation)
    _erase_noted(data_dir, conversation, None, before)
    if before == math.inf:
        remove(folder)
        return
    for found in walk(folder):
        # Above that depth lie only our own notes.
        if len(found.parts) > 2 and not found.is_folder and _written(found.stat) < before:
            os.unlink(found.parts[-1], dir_fd=found.parent)


def release(data_dir: Path, conversation: int, before: float) -> None:
    """Before a conversation expires. A lasting file that another has written since is now theirs."""
    erase(data_dir, conversation, before)
    (of_conversation(data_dir, conversation) / _NOTES).unlink(missing_ok=True)


def _written(status: os.stat_result) -> float:
    """A command can set a file's mtime to the far future, but not its ctime."""
    return min(status.st_mtime, status.st_ctime)
