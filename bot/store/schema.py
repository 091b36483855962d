"""Bringing a database up to this release."""

from sqlalchemy import Connection, inspect, text

from bot.config.bundled import bundled
from bot.domain.errors import SetupError
from bot.store.tables import metadata

# Named here so that a start need not load Alembic. A test keeps it equal to migrations/.
REVISIONS = ("0001",)
_ELSEWHERE = {"sqlite": "data_dir to another folder", "postgresql": "database_url to an empty one"}


def revision_of(conn: Connection) -> str | None:
    """None for an empty database. Raises `SetupError` for one that this release must not touch."""
    tables = inspect(conn).get_table_names()
    if not tables:
        return None
    if "threadhand_version" not in tables:
        raise SetupError(f"The database is not Threadhand's. Set {_ELSEWHERE[conn.dialect.name]}.")
    revision: str = conn.execute(text("SELECT version_num FROM threadhand_version")).scalar_one()
    if revision not in REVISIONS:
        raise SetupError(
            f"The database was written by a newer Threadhand (format {revision}; this release reads up to "
            f"{REVISIONS[-1]}). Upgrade Threadhand, or restore a backup made by this release."
        )
    return revision


def upgrade(conn: Connection) -> None:
    revision = revision_of(conn)
    if revision is None:
        _create(conn)
    elif revision != REVISIONS[-1]:
        migrate(conn)


def _create(conn: Connection) -> None:
    """What the migrations would build, as a test checks. Once imported, Alembic would keep 9 MB for good."""
    metadata.create_all(conn, checkfirst=False)
    conn.execute(text("CREATE TABLE threadhand_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)"))
    conn.execute(text("INSERT INTO threadhand_version VALUES (:latest)"), {"latest": REVISIONS[-1]})


def migrate(conn: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": conn})
    config.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")
