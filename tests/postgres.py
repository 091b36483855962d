"""A PostgreSQL server in a temporary folder. It listens on a socket in that folder, and nowhere else."""

import atexit
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

CHOSEN = os.environ.get("TEST_DATABASE") == "postgresql"
"""Whether the stories and the store's tests run on PostgreSQL."""
ABOUT_SQLITE = (
    "test_a_backup_taken_while_running",
    "test_a_database_from_a_newer_release",
    "test_a_locked_database",
    "test_a_second_engine_is_refused",
    "test_data_backups_and_restored_data",
    "test_forget_leaves_nothing_of_the_conversation_on_disk",
    "test_new_archives_the_conversation",
    "test_retention_takes_idle_threads",
)
"""How the names begin of those that are skipped then, since they lock, copy or search the file."""
USER = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.geteuid() == 0 else {}
"""The server refuses to run as root."""
IN_MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() and shutil.disk_usage("/dev/shm").free > 2**30 else None
WITH_US = ["setpriv", "--pdeathsig=QUIT"] if shutil.which("setpriv") else []
"""So that a test run which is killed leaves no server behind."""


def programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


@cache
def shared():
    """One server for as long as this process lives."""
    server = Server().__enter__()
    atexit.register(server.__exit__)
    return server


class Server:
    def __init__(self, *, durable=False):
        """A durable one is on disk, with the settings that PostgreSQL comes with."""
        self._durable, self._names, self._template = durable, count(1), False

    def __enter__(self):
        self._scratch = TemporaryDirectory(prefix="pg", dir=None if self._durable else IN_MEMORY)
        self.folder = Path(self._scratch.name)
        if USER:
            shutil.chown(self.folder, "postgres", "postgres")
        options = ["--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-locale"]
        command = [programs() / "initdb", *options, "data"]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **USER)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop(crash=True)
        self._scratch.cleanup()

    def start(self):
        options = ["-D", "data", "-k", self.folder, "--listen_addresses="]
        options += [] if self._durable else ["-F", "--shared_buffers=16MB", "--autovacuum=off"]
        with (self.folder / "log").open("a") as log:
            command = [*WITH_US, programs() / "postgres", *options]
            self._process = subprocess.Popen(command, cwd=self.folder, stderr=log, **USER)
        status = self.folder / "data" / "postmaster.pid"
        while not (status.exists() and "ready" in status.read_text().split()):
            assert self._process.poll() is None, (self.folder / "log").read_text()
            time.sleep(0.01)

    def stop(self, *, crash=False):
        self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self._process.wait()

    def url(self, name):
        return f"postgresql://postgres@/{name}?host={self.folder}"

    def sql(self, statement, url=None):
        command = [programs() / "psql", "-XAtq", "-c", statement, url or self.url("postgres")]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()

    @contextmanager
    def database(self, *, empty=False):
        """Gives its URL."""
        name = f"test{next(self._names)}"
        self.sql(f"CREATE DATABASE {name} TEMPLATE {'template0' if empty else self._migrated()}")
        try:
            yield self.url(name)
        finally:
            self.sql(f"DROP DATABASE {name} WITH (FORCE)")

    def _migrated(self):
        from bot.store.postgres import session_at

        if not self._template:
            with session_at(self.url("template1")) as session:
                session.migrate()
            self._template = True
        return "template1"
