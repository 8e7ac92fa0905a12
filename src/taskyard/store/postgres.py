"""The PostgreSQL driver. Each board has a schema of its own."""

import re
import select
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import lru_cache
from itertools import count
from typing import Any, TypeVar

import psycopg
from psycopg import errors, pq
from psycopg.abc import PQGen
from psycopg.adapt import AdaptersMap, Buffer, Dumper, Loader
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.sql import Identifier

from taskyard.model.errors import InvalidInput, Refused, StorageError
from taskyard.store import schema
from taskyard.store.address import BAD_URL, Address
from taskyard.store.database import BUSY_SECONDS, Clock, Database, Row

Result = TypeVar("Result")

_ANSWER_SECONDS = 2  # for a BEGIN, which waits for no lock
_SILENT_READ_SECONDS = 20  # nor does a read; a write may wait BUSY_SECONDS
_IDLE_SECONDS = 30  # Less than BUSY_SECONDS, so those who wait behind a frozen writer get their turn.
# The URL may set these otherwise. They bound the wait for a server that has dropped off the network.
_DEFAULTS: dict[str, str | int | None] = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
    "application_name": "taskyard",
}
# A plan is kept while its table grows, so it must use the index even when the table is still small. Ruling out
# scans inflates the estimated costs, which would set off the compiler.
_SETTINGS = f"SET LOCAL lock_timeout = '{BUSY_SECONDS}s'; SET LOCAL enable_seqscan = off; SET LOCAL jit = off"
_BEGIN_READ = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_SETTINGS}"
_BEGIN_WRITE = (
    f"BEGIN ISOLATION LEVEL READ COMMITTED; {_SETTINGS}; SET LOCAL synchronous_commit = on; "
    f"SET LOCAL idle_in_transaction_session_timeout = '{_IDLE_SECONDS}s'"
)


class _IntegerDumper(Dumper):
    oid = psycopg.adapters.types["int8"].oid

    def dump(self, number: int) -> bytes:
        return b"%d" % number


class _BooleanLoader(Loader):
    def load(self, data: Buffer) -> int:
        return int(data == b"t")


class _NumericLoader(Loader):
    """What `sum` and `avg` give."""

    def load(self, data: Buffer) -> float:
        return float(text) if b"." in (text := bytes(data)) else int(text)


# Values go in and come out as they do with SQLite.
_ADAPTERS = AdaptersMap(psycopg.adapters)
_ADAPTERS.register_dumper(bool, _IntegerDumper)
_ADAPTERS.register_dumper(int, _IntegerDumper)
_ADAPTERS.register_loader("bool", _BooleanLoader)
_ADAPTERS.register_loader("numeric", _NumericLoader)


@lru_cache(256)
def _numbered(sql: str) -> str:
    """The statement with `$1`, `$2` and so on for each `?` outside quotes."""
    numbers = count(1)
    return re.sub(r"'[^']*'|\?", lambda found: f"${next(numbers)}" if found[0] == "?" else found[0], sql)


class _Connection(psycopg.Connection[Row]):
    """Gives up on a server that goes silent in a transaction. Its host still answers, so no socket option would."""

    silent_seconds: float = BUSY_SECONDS

    def wait(self, gen: PQGen[Result], *args: Any, **options: Any) -> Result:
        return super().wait(self._watched(gen), *args, **options)

    def _watched(self, steps: PQGen[Result]) -> PQGen[Result]:
        heard = time.monotonic()
        try:
            state = next(steps)
            while True:
                if ready := (yield state):
                    heard = time.monotonic()
                elif time.monotonic() - heard > self.silent_seconds:
                    self.pgconn.finish()
                    raise psycopg.OperationalError(f"no answer in {self.silent_seconds} s")
                state = steps.send(ready)
        except StopIteration as done:
            result: Result = done.value
            return result


class PostgresDatabase(Database):
    """It connects when a transaction needs it to, and tells `on_connect` whether that worked."""

    errors = (psycopg.Error,)

    def __init__(self, address: Address, on_connect: Callable[[bool], None] = lambda reached: None) -> None:
        super().__init__(f"{address.public_url} (schema {address.schema})")
        self.clock = Clock(wall=self._server_time)
        try:
            given = conninfo_to_dict(address.url)
        except (psycopg.Error, UnicodeError):
            raise InvalidInput(BAD_URL) from None  # libpq's message would quote the password.
        self._conninfo = make_conninfo("", **{**_DEFAULTS, **given, "client_encoding": "UTF8"})
        self._schema = address.schema
        self._quoted_schema = Identifier(address.schema).as_string()
        self._on_connect = on_connect
        self._connection: _Connection | None = None

    def create(self) -> None:
        """Make the schema and its tables, all at once or not at all."""
        with closing(self), self.explained():
            self._start(_BEGIN_WRITE)
            if (encoding := self.run("SHOW server_encoding")[0][0]) != "UTF8":
                raise Refused(f"{self.name} has the encoding {encoding}. Name a database whose encoding is UTF8.")
            try:
                self.run(f"CREATE SCHEMA {self._quoted_schema}")
            except (errors.DuplicateSchema, errors.UniqueViolation):
                raise Refused(
                    f"{self.name} already exists, and was left as it is. It may be another home's board, or an "
                    "archived one (see `kanban boards list --all`). Choose another name or database.",
                    code="exists",
                ) from None
            self.apply_migrations(0)
            self.end(commit=True)

    def drop(self) -> None:
        """Without CASCADE, so that the server refuses if anything outside the schema depends on it."""
        with closing(self), self.explained():
            self._start(_BEGIN_WRITE)
            found = self.run("SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = ?", (self._schema,))
            try:
                if found:
                    self.run("DROP TABLE " + ", ".join(f"{self._quoted_schema}.{name}" for (name,) in found))
                self.run(f"DROP SCHEMA IF EXISTS {self._quoted_schema}")
            except errors.DependentObjectsStillExist as error:
                raise Refused(
                    f"Something that Taskyard did not make depends on {self.name}: {error.diag.message_detail}. "
                    "Nothing was changed. The board can be archived as it is."
                ) from None
            self.end(commit=True)

    def begin(self, *, write: bool) -> None:
        self._start(_BEGIN_WRITE if write else _BEGIN_READ)
        self._live().silent_seconds = BUSY_SECONDS + _ANSWER_SECONDS if write else _SILENT_READ_SECONDS
        if write:
            self.run("SELECT 1 FROM board FOR UPDATE")

    def _start(self, begin: str) -> None:
        script = f"{begin}; SET LOCAL search_path = {self._quoted_schema}"
        if self._in_transaction():
            raise psycopg.ProgrammingError("cannot start a transaction within a transaction")
        if self._connection is not None:
            try:
                return self._send_promptly(script)
            except psycopg.OperationalError:
                self.close()  # Lost since its last use. Nothing was under way, so it is safe to start again.
        try:
            self._connection = _Connection.connect(
                self._conninfo, autocommit=True, context=_ADAPTERS, cursor_factory=psycopg.RawCursor
            )
            self._send_promptly(script)
        except psycopg.Error as error:
            self.close()
            self._on_connect(False)
            raise StorageError(
                f"Cannot connect to {self.name}: {_cause(error)}. Check the server and the URL, then try again.",
                code="unreachable",
            ) from None
        return self._on_connect(True)

    def _send_promptly(self, script: str) -> None:
        """`execute` would wait for ever on a server that keeps its socket open and says nothing."""
        wire = self._live().pgconn
        wire.send_query(script.encode())
        watcher = select.poll()
        watcher.register(wire.socket, select.POLLIN)
        while True:
            while wire.is_busy():
                if not watcher.poll(_ANSWER_SECONDS * 1000):
                    raise psycopg.OperationalError(f"no answer in {_ANSWER_SECONDS} s")
                wire.consume_input()
            if (result := wire.get_result()) is None:
                return
            if result.status != pq.ExecStatus.COMMAND_OK:
                raise psycopg.OperationalError(result.error_message.decode(errors="replace"))

    def end(self, *, commit: bool) -> None:
        if commit:
            self._live().commit()
        elif self._in_transaction():
            try:
                self._live().rollback()
            except psycopg.Error:
                self.close()  # That rolls back too, and the error that led here is the one to report.

    def run(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        cursor = self._live().execute(_numbered(sql), parameters)
        return [] if cursor.rownumber is None else cursor.fetchall()

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._live().cursor().executemany(_numbered(sql), rows)  # psycopg sends them down one pipeline.

    def run_migration(self, script: str) -> None:
        self._live().execute(schema.for_postgres(script), prepare=False)

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def explain(self, error: Exception) -> StorageError:
        cause = _cause(error)
        if isinstance(error, errors.UndefinedTable | errors.DataCorrupted | errors.IndexCorrupted):
            return self.damaged(cause)
        if isinstance(error, errors.LockNotAvailable):
            return self.busy()
        if isinstance(error, errors.DiskFull):
            return self.full()
        if self._connection is None or self._connection.closed:
            return StorageError(
                f"The connection to {self.name} was lost: {cause}. A change under way was made whole or not at all; "
                "look before you repeat it.",
                code="unreachable",
            )
        return StorageError(f"Cannot use {self.name}: {cause}. Check the user's rights and the server's log.")

    def _server_time(self) -> int:
        return int(self.run("SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint")[0][0])

    def _in_transaction(self) -> bool:
        idle = (pq.TransactionStatus.IDLE, pq.TransactionStatus.UNKNOWN)
        return self._connection is not None and self._connection.pgconn.transaction_status not in idle

    def _live(self) -> _Connection:
        if self._connection is None:
            raise psycopg.OperationalError("the connection is closed")
        return self._connection


def _cause(error: Exception) -> str:
    """The first line only: the rest may quote a row."""
    return " ".join(str(error).partition("\n")[0].split()).rstrip(".")
