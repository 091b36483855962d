"""Ways to break a promise on purpose, to see the audit notice. Each runs between two lives of the bot."""

import shutil
import sqlite3
from contextlib import closing

from bot.store.files import DATABASE


def _rewrite_config(folder, change):
    file = folder / "threadhand.toml"
    file.write_text(change(file.read_text()))


def _execute(folder, statement):
    with closing(sqlite3.connect(folder / "data" / DATABASE)) as database, database:
        database.execute(statement)


def no_catch_up(folder, life):
    """Loses messages."""
    if life == 0:
        _rewrite_config(folder, lambda text: f"catch_up = false\n{text}")


def no_hold(folder, life):
    """Runs writes unapproved."""
    if life == 0:
        _rewrite_config(folder, lambda text: f'{text}hold = "never"\n')


def amnesia(folder, life):
    """Forgets two lives in every three, and so repeats replies, cards and writes."""
    data, copy = folder / "data", folder / "copy"
    source, target = (data, copy) if life % 3 == 0 else (copy, data)
    if life % 3 != 1:
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(source, target)


def forget_posts(folder, life):
    """Loses answers, and leaves progress posts and cards standing."""
    _execute(folder, "DELETE FROM outbox")


def rename_calls(folder, life):
    """Makes model requests invalid, by giving all calls one id."""
    renamed = "json_replace(body, '$.calls[0].id', 'call_same', '$.call_id', 'call_same')"
    _execute(folder, f"UPDATE events SET body = {renamed}")


SABOTAGES = {harm.__name__: harm for harm in (no_catch_up, no_hold, amnesia, forget_posts, rename_calls)}
