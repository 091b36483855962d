"""A backup is one zip file: a snapshot of the database, and the data folder's other files."""

import os
import shutil
import sqlite3
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import URL, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from bot import folders
from bot.domain.errors import SetupError
from bot.domain.text import storable
from bot.store.files import DATABASE, LOCK, SIGN_IN_KEY, engine_lock, no_database
from bot.store.schema import revision_of

SET_ASIDE = "before-restore-"
STAGING = ".restoring-"
_LONGEST_PATH = 3000
_EARLIEST = 400_000_000
"""A zip file holds no time before 1980."""


def backup(data_dir: Path, target: Path) -> None:
    """Safe beside a running engine. `target` appears only once it is whole."""
    if not (data_dir / DATABASE).is_file():
        raise no_database(data_dir)
    if target.exists():
        raise SetupError(f"{target} exists already. Choose another name.")
    if target.resolve().is_relative_to(data_dir.resolve()):
        raise SetupError(f"{target} is inside the data folder. Keep backups somewhere else.")
    try:
        with TemporaryDirectory(dir=target.parent) as scratch:
            _write_archive(data_dir, Path(scratch)).rename(target)
    except (OSError, sqlite3.Error) as error:
        raise SetupError(f"The backup to {target} failed: {error}. Check the folder and the disk.") from None


def _write_archive(data_dir: Path, scratch: Path) -> Path:
    path = scratch / "backup.zip"
    path.touch(mode=0o600)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        # Databases first: a file is on disk before a row names it, so none that they name can be missed.
        for file in _files(data_dir):
            if file.name == DATABASE and _is_store(file):
                archive.write(_snapshot(data_dir / file, scratch / DATABASE), file)
        for file in _files(data_dir):
            if not _is_store(file) and _can_be_restored(file):
                _add(archive, data_dir, file)
    return path


def _files(data_dir: Path) -> Iterator[Path]:
    """Regular ones, relative to the folder."""
    for entry in _contents(data_dir):
        if entry.is_dir():
            yield from (Path(entry.name, *found.parts) for found in folders.walk(entry) if found.is_file)
        elif not entry.is_symlink():
            yield Path(entry.name)


def _is_store(file: Path) -> bool:
    """A database, its log or its lock, rather than an attachment of the same name."""
    return file.name.startswith((DATABASE, LOCK)) and "files" not in file.parts


def _can_be_restored(file: Path) -> bool:
    """A command can make names that no zip file holds, and paths that are too long to open."""
    name = str(file)
    return storable(name) == name and len(name.encode()) <= _LONGEST_PATH


def _add(archive: zipfile.ZipFile, data_dir: Path, file: Path) -> None:
    top, *below = file.parts
    where = (data_dir / top, below) if below else (data_dir, [top])
    with folders.unless_gone(), folders.open_file(*where) as source:
        status = os.fstat(source.fileno())
        written = time.localtime(max(_EARLIEST, min(status.st_mtime, time.time())))
        info = zipfile.ZipInfo(str(file), written[:6])
        info.compress_type, info.external_attr = zipfile.ZIP_DEFLATED, status.st_mode << 16
        with archive.open(info, "w", force_zip64=True) as out:
            shutil.copyfileobj(source, out)


def _snapshot(database: Path, copy: Path) -> Path:
    """Rebuilt rather than copied, so that it holds no trace of what was erased."""
    copy.unlink(missing_ok=True)
    with closing(sqlite3.connect(database)) as live:
        live.execute("VACUUM INTO ?", [str(copy)])
    return copy


def _contents(data_dir: Path) -> list[Path]:
    apart = (LOCK, SET_ASIDE, STAGING, SIGN_IN_KEY, "lost+found")
    return [entry for entry in data_dir.iterdir() if not entry.name.startswith(apart)]


def restore(source: Path, data_dir: Path) -> Path | None:
    """Replace the folder's contents, and return where the old ones were put, if there were any."""
    with engine_lock(data_dir), TemporaryDirectory(prefix=STAGING, dir=data_dir) as scratch:
        _unpack(source, Path(scratch))
        aside = None
        if old := _contents(data_dir):
            aside = data_dir / f"{SET_ASIDE}{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"
            aside.mkdir(mode=0o700)
            for entry in old:
                entry.rename(aside / entry.name)
        for entry in Path(scratch).iterdir():
            entry.rename(data_dir / entry.name)
        return aside


def _unpack(source: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            for info in archive.infolist():
                file = Path(archive.extract(info, folder))
                file.chmod(info.external_attr >> 16 & 0o700 | 0o600)
        engine = create_engine(URL.create("sqlite", database=str(folder / DATABASE)), poolclass=NullPool)
        with engine.connect() as conn:
            whole = revision_of(conn) and conn.exec_driver_sql("PRAGMA quick_check").scalar() == "ok"
    except OSError as error:
        raise SetupError(f"{source} cannot be restored: {error.strerror}. Nothing was changed.") from None
    except (zipfile.BadZipFile, zlib.error, DBAPIError):
        whole = False
    if not whole:
        raise SetupError(f"{source} is damaged, or was not made by `threadhand backup`. Nothing was changed.")
