"""`threadhand backup` and `threadhand restore`."""

from pathlib import Path

from bot.config.load import load
from bot.store import backup as store


def backup(config: Path, file: Path) -> None:
    data_dir = load(config).data_dir
    store.backup(data_dir, file)
    print(f"Backed up {data_dir} to {file}.")


def restore(config: Path, file: Path) -> None:
    data_dir = load(config).data_dir
    kept = store.restore(file, data_dir)
    print(f"Restored {data_dir} from {file}.")
    if kept:
        print(f"What was there before is now in {kept}.")
