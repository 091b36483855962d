"""`threadhand backup` and `threadhand restore`."""

from pathlib import Path

from bot.config.load import load
from bot.domain.errors import SetupError
from bot.store import backup as store


def _data_dir(config: Path, instead: str) -> Path:
    settings = load(config)
    if settings.database_url is not None:
        raise SetupError(f"This installation's database is on PostgreSQL. {instead} {settings.data_dir}.")
    return settings.data_dir


def backup(config: Path, file: Path) -> None:
    data_dir = _data_dir(config, "Back it up with `pg_dump --format=custom`, and then copy the folder")
    store.backup(data_dir, file)
    print(f"Backed up {data_dir} to {file}.")


def restore(config: Path, file: Path) -> None:
    data_dir = _data_dir(config, "Stop every replica, run `pg_restore`, and put back the copy of")
    kept = store.restore(file, data_dir)
    print(f"Restored {data_dir} from {file}.")
    if kept:
        print(f"What was there before is now in {kept}.")
