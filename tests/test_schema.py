from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text

from bot.config.bundled import bundled
from bot.store.database import open_database
from bot.store.schema import REVISIONS, migrate, revision_of
from bot.store.tables import metadata

_BEYOND_REFLECTION = {
    "sqlite": "SELECT sql FROM sqlite_master WHERE type != 'table' OR sql LIKE '%VIRTUAL%'"
    " UNION SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'",
    "postgresql": "SELECT indexdef FROM pg_indexes WHERE schemaname = current_schema()"
    " AND tablename != 'threadhand_version'",
}


def described(conn):
    """Every table, column, key, index and trigger, and the revision."""
    found = inspect(conn)
    parts = (found.get_columns, found.get_foreign_keys, found.get_unique_constraints)
    tables = {name: [repr(part(name)) for part in parts] for name in found.get_table_names()}
    return tables, set(conn.scalars(text(_BEYOND_REFLECTION[conn.dialect.name]))), revision_of(conn)


def emptied_and_migrated(conn):
    metadata.drop_all(conn)
    for table in ("memory_index", "threadhand_version"):
        conn.execute(text(f"DROP TABLE IF EXISTS {table}"))
    assert revision_of(conn) is None
    migrate(conn)
    return described(conn)


async def test_a_new_database_is_what_the_migrations_build(tmp_path, each_database_url):
    async with open_database(tmp_path, each_database_url) as db:
        assert await db.run(described) == await db.run(emptied_and_migrated)


def test_every_migration_is_named_for_the_quick_check_at_start():
    scripts = ScriptDirectory(str(bundled("migrations"))).walk_revisions()
    assert tuple(script.revision for script in scripts)[::-1] == REVISIONS
