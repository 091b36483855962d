"""The check of `database_url`."""

from pathlib import Path

from bot.domain.checkup import Check, failure, ok
from bot.store.files import DATABASE


async def check(data_dir: Path, url: str) -> Check:
    """Creates and migrates nothing."""
    from bot.store.postgres import session_at
    from bot.store.shared import volume

    with session_at(url) as session:
        if not session.revision():
            if (file := data_dir / DATABASE).exists():
                yield failure(f"PostgreSQL is empty, and {file} exists. Run `threadhand db copy`.")
            else:
                yield ok("PostgreSQL answers. The first run will create the tables.")
            return
        yield ok("PostgreSQL answers, and holds Threadhand's tables.")
        with session.snapshot() as conn:
            marked = volume.check(conn, data_dir)
    if marked:
        yield ok(f"{data_dir} is the folder that the replicas share.")
