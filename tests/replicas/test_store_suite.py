"""The tests of `tests/audit` once more, on PostgreSQL, without those that are about SQLite itself."""

import pytest

from bot.store.database import beside_engine
from bot.store.tables import metadata
from tests.audit import test_erasing
from tests.audit.conftest import threadhand  # noqa: F401
from tests.audit.folder import Folder
from tests.audit.test_erasing import *  # noqa: F403
from tests.audit.test_trail import *  # noqa: F403

del (
    test_erase_waits_for_a_turn_only_while_an_engine_could_end_it,  # noqa: F821
    test_the_engine_hears_of_outside_commits_and_drops_old_pages_once_a_reader_has_gone,  # noqa: F821
    test_verify_names_an_entry_that_was_changed,  # noqa: F821
    test_verify_passes_nothing_but_a_real_database,  # noqa: F821
)


def test_whatever_the_history_erased_words_are_gone_and_the_context_is_sound(folder, threadhand):  # noqa: F811
    """One seed of the three, as each takes seconds here."""
    test_erasing.test_whatever_the_history_erased_words_are_gone_and_the_context_is_sound(
        folder, threadhand, 0
    )


class SharedFolder(Folder):
    def holds(self, text):
        return super().holds(text) or self.stores(text)

    def stores(self, text):
        def dump(conn):
            return repr(
                [tuple(row) for table in metadata.sorted_tables for row in conn.execute(table.select())]
            )

        return text in self.run(dump)


@pytest.fixture
def folder(tmp_path, postgres_url):
    (data := tmp_path / "data").mkdir()
    config = f'database_url = "{postgres_url}"\n[model]\napi = "openai-chat"\nname = "m"\n'
    (tmp_path / "threadhand.toml").write_text(config)
    with beside_engine(data, postgres_url) as session:
        yield SharedFolder(data, session)
