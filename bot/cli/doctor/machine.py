"""Checks of this machine: the secrets' file and the database."""

import os
import shutil
import sqlite3
from collections.abc import Mapping
from pathlib import Path

from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import SQLAlchemyError

from bot.config.env_file import EnvFile
from bot.domain.checkup import Check, failure, ok, warning
from bot.store.files import DATABASE
from bot.store.schema import revision_of

_LOW_DISK = 200 << 20


async def env_file(file: EnvFile, env: Mapping[str, str]) -> Check:
    if entries := file.read():
        yield ok(f"{file.path} is read.")
    for name, value in entries.items():
        if value and env[name] != value:
            yield warning(
                f"{name} in the environment hides another value in {file.path}. Remove one of them."
            )


async def database(data_dir: Path) -> Check:
    """Takes no lock, and creates or migrates nothing."""
    path = data_dir / DATABASE
    folder = next(folder for folder in (data_dir, *data_dir.parents) if os.path.exists(folder))  # noqa: PTH110
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        yield failure(f"{folder} is not a folder that this user can write. Change data_dir, or its owner.")
        return
    if (free := shutil.disk_usage(folder).free) < _LOW_DISK:
        yield warning(f"Only {free >> 20} MB are free in {folder}. Make room: a full disk pauses all work.")
    if not path.exists():
        yield ok(f"The first run will create {path}.")
    elif not os.access(path, os.R_OK | os.W_OK):
        yield failure(f"This user cannot write {path}. Run as its owner, or change its owner.")
    elif damage := _damage(path):
        yield failure(f"{path} is damaged ({damage}). Bring back a backup with `threadhand restore`.")
    else:
        yield ok(f"{path} is sound.")


def _damage(path: Path) -> str | None:
    """Raises `SetupError` for a database that is not this release's to open."""
    engine = create_engine(
        "sqlite://", creator=lambda: sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True), poolclass=NullPool
    )
    try:
        with engine.connect() as conn:
            revision_of(conn)
            verdict: str = conn.exec_driver_sql("PRAGMA quick_check(1)").scalar_one()
    except SQLAlchemyError as error:
        return str(getattr(error, "orig", error))
    return None if verdict == "ok" else verdict
