"""A real PostgreSQL server of the tests' own, which listens only on a Unix socket."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import psutil
import psycopg

from taskyard.board.databases import create_board
from taskyard.config.home import Home
from taskyard.store.address import Address
from tests.support.programs import installed
from tests.support.yard import eventually

PASSWORD = "hush-7f3a@/%-hush"


def _programs():
    """The folder of an installed server, or else of one from conda-forge."""
    for initdb in (shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        if initdb:
            return Path(initdb).resolve().parent
    install = ["micromamba", "create", "--yes", "--channel", "conda-forge", "postgresql", "--prefix"]
    return installed("postgresql", lambda folder: [[*install, folder / "env"]], needs="micromamba") / "env/bin"


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


class Server:
    def __init__(self):
        self.programs = _programs()
        # Not under pytest's folders: they are private, and too deep for a socket's name.
        self.root = Path(tempfile.mkdtemp(prefix="taskyard-pg-"))
        self.url = f"postgresql://yard:{quote(PASSWORD, safe='')}@/postgres?host={self.root}"
        self._options = {"cwd": self.root, "env": {"PATH": os.defpath}, "stdin": subprocess.DEVNULL}
        if os.geteuid() == 0:  # The server refuses to run as root.
            self._options |= {"user": "nobody", "group": 65534, "extra_groups": []}
            shutil.chown(self.root, "nobody")
        self.process = None

    def __enter__(self):
        try:
            self._initialise()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.root)

    def _initialise(self):
        (self.root / "password").write_text(PASSWORD)
        (self.root / "password").chmod(0o644)
        login = ["--username=yard", "--pwfile=password", "--auth=scram-sha-256"]
        # A language's collation, as most servers have, shows up any order that relies on the default.
        text = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en"]
        command = [self.programs / "initdb", "--no-sync", *login, *text, "data"]
        done = subprocess.run(command, capture_output=True, text=True, **self._options)
        assert done.returncode == 0, done.stderr

    def start(self):
        command = [self.programs / "postgres", "-D", "data", "-F", "-k", self.root, "-c", "listen_addresses="]
        with (self.root / "log").open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **self._options)
        eventually(self._answers)

    def _answers(self):
        assert self.process.poll() is None, (self.root / "log").read_text()
        return psycopg.pq.PGconn.ping(self.url.encode()) == psycopg.pq.Ping.OK

    def stop(self):
        if self.process is not None:
            self.process.send_signal(signal.SIGINT)
            self.process.wait()

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        """Its sockets stay open, and nothing answers on them."""
        self.process.send_signal(signal.SIGSTOP)
        children = psutil.Process(self.process.pid).children()
        try:
            _signal(children, signal.SIGSTOP)
            yield
        finally:
            _signal(children, signal.SIGCONT)
            self.process.send_signal(signal.SIGCONT)

    def connections(self):
        return [pid for (pid,) in self.sql("SELECT pid FROM pg_stat_activity WHERE application_name = 'taskyard'")]

    def schemas(self):
        return [name for (name,) in self.sql("SELECT nspname FROM pg_namespace WHERE nspname ~ '^taskyard' ORDER BY 1")]

    def sql(self, statement, parameters=None):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else []

    def add_board(self, home, slug="default"):
        """Put a board here, unless the home has it already. Its schema's name is one that no other test has."""
        directory = Home(home).board_dir(slug)
        if not directory.path.exists():
            create_board(directory, Address.of_board(self.url, os.urandom(6).hex()))

    def clear(self):
        for name in self.schemas():
            self.sql(f'DROP SCHEMA "{name}" CASCADE')
