from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from bot.config.bundled import bundled
from bot.store.database import open_database
from bot.store.schema import REVISIONS
from bot.store.tables import metadata


def is_not_the_search_index(name, *_):
    return not (name or "").startswith("memory_index")


async def test_the_migrations_build_the_tables_that_the_code_expects(tmp_path, each_database_url):
    def differences(conn):
        options = {"version_table": "threadhand_version", "include_name": is_not_the_search_index}
        return compare_metadata(MigrationContext.configure(conn, opts=options), metadata)

    async with open_database(tmp_path, each_database_url) as db:
        assert await db.run(differences) == []


def test_every_migration_is_named_for_the_quick_check_at_start():
    scripts = ScriptDirectory(str(bundled("migrations"))).walk_revisions()
    assert tuple(script.revision for script in scripts)[::-1] == REVISIONS
