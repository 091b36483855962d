"""The data folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from bot.domain.errors import SetupError

DATABASE = "threadhand.db"
LOCK = "threadhand.lock"


@contextmanager
def engine_lock(data_dir: Path) -> Iterator[None]:
    """Held by the one engine that may use the folder. The system frees it when the process dies."""
    lock = FileLock(data_dir / LOCK, blocking=False, mode=0o600)
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise SetupError(
            f"Another Threadhand is running on {data_dir / DATABASE}. "
            "Stop it first, or give this one its own data_dir."
        ) from None
    except OSError as error:
        raise SetupError(
            f"The data folder {data_dir} cannot be used: {error.strerror}. "
            "Set data_dir to a folder that this user can write."
        ) from None
    try:
        yield
    finally:
        lock.release()
