"""Some commands take the engine's lock for a moment, if it is free. They and a starting bot go in turn.

So the bot does not take a command for a second bot and give up, and no command takes another for the bot.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import AsyncFileLock

from bot.store.files import LOCK, make_folder, unusable_folder


@asynccontextmanager
async def turnstile(data_dir: Path) -> AsyncIterator[None]:
    make_folder(data_dir)
    lock = AsyncFileLock(data_dir / f"{LOCK}.turn", mode=0o600, run_in_executor=False)
    try:
        await lock.acquire()
    except OSError as error:
        raise unusable_folder(data_dir, error) from None
    try:
        yield
    finally:
        await lock.release()
