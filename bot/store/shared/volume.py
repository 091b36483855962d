"""Proof that every replica sees one data folder: each that starts must find the last one's mark in it."""

import os
import time
from pathlib import Path

from sqlalchemy import Connection, select

from bot.domain.errors import SetupError
from bot.store.files import DATABASE, unusable_folder
from bot.store.tables import volume as table

FOLDER = "replicas"
KEPT_SECONDS = 30 * 24 * 3600
"""Older marks stay a while, for a database that is restored from a backup."""


def check(conn: Connection, data_dir: Path) -> str | None:
    """Returns the last mark. There is none before the first start, or `threadhand db copy`."""
    last: str | None = conn.scalar(select(table.c.mark))
    if last and not os.path.exists(file := data_dir / FOLDER / last):  # noqa: PTH110 - it never raises
        raise SetupError(
            f"This replica does not see the data folder that the others use: {file} is missing. "
            f"Mount the shared volume at {data_dir}. If that volume is lost for good, create that file."
        )
    if not last and os.path.exists(file := data_dir / DATABASE):  # noqa: PTH110
        raise SetupError(
            f"PostgreSQL holds nothing yet, and {file} exists. "
            "Bring it over with `threadhand db copy`, or move it away to start afresh."
        )
    return last


def join(conn: Connection, data_dir: Path, replica: str) -> None:
    check(conn, data_dir)
    mark(conn, data_dir, replica)


def mark(conn: Connection, data_dir: Path, name: str) -> None:
    folder, last = data_dir / FOLDER, conn.scalar(table.delete().returning(table.c.mark))
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        (folder / name).touch()
        for old in folder.iterdir():
            if old.name != last and old.stat().st_mtime < time.time() - KEPT_SECONDS:
                old.unlink()
    except OSError as error:
        raise unusable_folder(data_dir, error) from None
    conn.execute(table.insert(), {"mark": name})
