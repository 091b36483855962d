"""The data folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from bot.domain.errors import SetupError

DATABASE = "threadhand.db"
LOCK = "threadhand.lock"
SIGN_IN_KEY = "sign-in.key"
"""Left out of a backup, which holds what it encrypts."""


def unusable_folder(data_dir: Path, error: OSError) -> SetupError:
    return SetupError(
        f"The data folder {data_dir} cannot be used: {error.strerror}. "
        "Set data_dir to a folder that this user can write."
    )


def make_folder(data_dir: Path) -> None:
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise unusable_folder(data_dir, error) from None


@contextmanager
def engine_lock(data_dir: Path) -> Iterator[None]:
    """Held by the one engine that may use the folder. The system frees it when the process dies."""
    lock = FileLock(data_dir / LOCK, blocking=False, mode=0o600)
    make_folder(data_dir)
    try:
        lock.acquire()
    except Timeout:
        raise SetupError(
            f"Another Threadhand is running on {data_dir / DATABASE}. "
            "Stop it first, or give this one its own data_dir."
        ) from None
    except OSError as error:
        raise unusable_folder(data_dir, error) from None
    try:
        yield
    finally:
        lock.release()


def no_database(data_dir: Path) -> SetupError:
    return SetupError(
        f"There is no database in {data_dir} yet. `threadhand run` creates it. "
        "If it has run, check data_dir in the config."
    )
