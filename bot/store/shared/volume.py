"""Proof that every replica sees one data folder: each that starts must find the last one's mark in it."""

import time
from pathlib import Path

from sqlalchemy import Connection, select

from bot.domain.errors import SetupError
from bot.store.files import unusable_folder
from bot.store.tables import volume as table

KEPT_SECONDS = 30 * 24 * 3600
"""Older marks stay a while, for a database that is restored from a backup."""


def join(conn: Connection, data_dir: Path, replica: str) -> None:
    folder, last = data_dir / "replicas", conn.scalar(select(table.c.mark))
    try:
        if last and not (folder / last).exists():
            raise SetupError(
                f"This replica does not see the data folder that the others use: {folder / last} is missing. "
                f"Mount the shared volume at {data_dir}. If that volume is lost for good, create that file."
            )
        folder.mkdir(mode=0o700, exist_ok=True)
        (folder / replica).touch()
        for mark in folder.iterdir():
            if mark.name != last and mark.stat().st_mtime < time.time() - KEPT_SECONDS:
                mark.unlink()
    except OSError as error:
        raise unusable_folder(data_dir, error) from None
    conn.execute(table.delete())
    conn.execute(table.insert(), {"mark": replica})
