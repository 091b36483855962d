"""`threadhand db copy`."""

from pathlib import Path

from bot.config.load import load
from bot.domain.errors import SetupError
from bot.store.database import beside_engine, url_of
from bot.store.files import DATABASE, SIGN_IN_KEY, engine_lock
from bot.store.postgres import session_at
from bot.store.schema import upgrade
from bot.store.shared import copying


def copy(config: Path) -> None:
    settings = load(config)
    data_dir = settings.data_dir
    if (url := url_of(settings)) is None:
        raise SetupError(f"Set database_url in {config} to an empty PostgreSQL database, and run this again.")
    with beside_engine(data_dir) as source, engine_lock(data_dir), session_at(url) as target:
        source.run(upgrade)
        target.migrate()
        with source.snapshot() as old, target.transaction() as new:
            copied = copying.copy(old, new, data_dir)
    print(
        f"Copied {copied.rows:,} rows, and read each one back.\n"
        f"Cards still waiting: {copied.cards:,}. The audit chain is whole, up to {copied.head}.\n"
        f"Start the replicas now, each with {data_dir} mounted.\n"
        f"Then delete {data_dir / DATABASE}: it is no longer used, and erasing does not reach it."
    )
    if (key := data_dir / SIGN_IN_KEY).exists():
        print(f"Give every replica the content of {key} as THREADHAND_SIGN_IN_KEY, to keep sign-ins.")
