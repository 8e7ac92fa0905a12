"""Reading a file into a board of its own, out of sight, so that a bad file is found out before anything changes."""

import gzip
import io
import json
import os
import shutil
import zlib
from base64 import b64decode
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple

from taskyard.board import moves
from taskyard.board.transfer import lines
from taskyard.config import boardinfo, files
from taskyard.config.home import BoardDir, Home
from taskyard.model import limits, values
from taskyard.model.errors import BadFile, InvalidInput, LimitExceeded, Refused
from taskyard.model.records import JsonObject, Task
from taskyard.model.states import QUEUED
from taskyard.store import runs, tasks, whole
from taskyard.store.database import COUNTERS, Clock, Tx
from taskyard.store.sqlite import SqliteDatabase

PREFIX = ".staging."
_GZIP = b"\x1f\x8b"
_TASK_REFERENCES = ("task_id", "parent_id", "child_id", "last_task_id")


class Staged(NamedTuple):
    dir: BoardDir
    database: SqliteDatabase
    slug: str  # of the board that the file was made from
    info: JsonObject
    counts: dict[str, int]
    requeued: list[str]


@contextmanager
def staged(home: Home, clock: Clock, file: IO[bytes], name: str, *, limited: bool) -> Iterator[Staged]:
    """`limited` applies the limits on input. Whatever a board once held must be able to return without them."""
    directory = BoardDir(home.boards / f"{PREFIX}{os.urandom(4).hex()}")
    try:
        for folder in BoardDir.FOLDERS:
            (directory.path / folder).mkdir(parents=True)
        with closing(SqliteDatabase(directory.database, create=True)) as database:
            database.clock = clock
            whole.prepare_for_bulk(database)
            with database.transaction(write=True) as tx:
                loader = _Loader(tx, directory, file, limited)
                try:
                    loader.load()
                except (InvalidInput, Refused, ValueError, RecursionError, EOFError, gzip.BadGzipFile, zlib.error) as e:
                    raise BadFile(f"{name}, line {loader.line}: {_cause(e)} Nothing was changed.") from None
            counts = {kind: loader.counts[kind] for kind in (*lines.SHAPES, "log")}
            yield Staged(directory, database, loader.slug, loader.info, counts, loader.requeued)
    finally:
        shutil.rmtree(directory.path, ignore_errors=True)


def _cause(error: Exception) -> str:
    if isinstance(error, UnicodeDecodeError):
        return "This is not UTF-8 text. Give a file from `kanban export` or `kanban backup`, saved as UTF-8."
    if isinstance(error, json.JSONDecodeError):
        return f"This is not one whole JSON object ({error.msg}: column {error.colno}). Is the file cut short?"
    if isinstance(error, RecursionError):
        return "This is nested too deeply."
    if isinstance(error, InvalidInput | Refused):
        return str(error)
    return f"The file is damaged ({error}). Use another copy."


class _Loader:
    """It remembers ids and links, and nothing of any other line."""

    def __init__(self, tx: Tx, directory: BoardDir, file: IO[bytes], limited: bool) -> None:
        self._tx, self._dir, self._limited = tx, directory, limited
        self._lines = self._read(file)
        self._tasks: dict[str, int] = {}  # with their lines
        self._runs: dict[int, int] = {}
        self._parents: dict[str, dict[str, int]] = {}
        self._pointing: list[tuple[str, str | None, str | None, int | None]] = []  # tasks that may point ahead
        self.line = 0
        self.counts = Counter[str]()
        self.slug = ""
        self.info: JsonObject = {}
        self.requeued: list[str] = []

    def _read(self, file: Any) -> Iterator[JsonObject]:
        buffered = file if hasattr(file, "peek") else io.BufferedReader(file)
        source = gzip.GzipFile(fileobj=buffered, mode="rb") if buffered.peek(2).startswith(_GZIP) else buffered
        while True:
            self.line += 1
            if not (raw := source.readline(lines.LINE_BYTES + 1)):
                return
            if len(raw) > lines.LINE_BYTES:
                raise LimitExceeded(f"This is over the limit of {limits.size(lines.LINE_BYTES)} for a line.")
            if text := raw.decode().removeprefix("\ufeff").strip():
                self.counts["lines"] += 1
                yield lines.mapping(json.loads(text), "A line")

    def _next(self) -> JsonObject:
        if (fields := next(self._lines, None)) is None:
            raise InvalidInput('The file ends before its "end" line, so it was cut short. Use a whole copy.')
        return fields

    def load(self) -> None:
        counters = self._header(self._next())
        while (kind := (fields := self._next()).get("type")) != "end":
            kind = values.one_of(kind, "type", (*lines.SHAPES, "log"))
            self._log(fields) if kind == "log" else self._record(lines.SHAPES[kind], fields)
            self.counts[kind] += 1
        if lines.number(fields.get("lines"), "lines") != self.counts["lines"]:
            raise InvalidInput(
                f"The file should have {fields['lines']} lines and has {self.counts['lines']}. "
                'If you added or removed some on purpose, correct "lines".'
            )
        if next(self._lines, None) is not None:
            raise InvalidInput('This follows the "end" line. A file holds one board.')
        whole.raise_counters(self._tx, counters)
        self._check_pointers()
        self._derive_waits()
        self._requeue()

    def _header(self, fields: JsonObject) -> dict[str, int]:
        if (fields.get("type"), fields.get("format")) != ("board", lines.FORMAT):
            raise InvalidInput("This is not the first line of a file from `kanban export` or `kanban backup`.")
        if lines.number(fields.get("version"), "version", 1) > lines.VERSION:
            raise Refused(f"The file has version {fields['version']}; this reads {lines.VERSION}. Upgrade Taskyard.")
        for key in fields:
            values.one_of(key, "board field", ("type", "format", "version", "slug", "exported_ms", "counters", "info"))
        self.slug = values.slug(fields.get("slug"), "slug")
        for key, value in lines.mapping(fields.get("info", {}), "info").items():
            self.info[key] = boardinfo.CHECKS[values.one_of(key, "info field", boardinfo.CHECKS)](value, key)
        counters = lines.mapping(fields.get("counters", {}), "counters")
        return {values.one_of(key, "counter", COUNTERS): lines.number(last, key) for key, last in counters.items()}

    def _record(self, shape: lines.Shape, fields: JsonObject) -> None:
        record = shape.record(fields, limited=self._limited)
        for field in _TASK_REFERENCES:
            if (task_id := fields.get(field)) is not None and task_id not in self._tasks:
                raise InvalidInput(f"{field} is {values.shown(task_id)}, and no earlier line has that task.")
        if shape.name == "task":
            record = self._task(record)
        elif shape.name == "run":
            self._runs[record.id] = self.line
            record = record._replace(active=record.outcome is None)  # No process comes with a file.
        elif shape.name == "link":
            parents = self._parents.setdefault(record.child_id, {})
            parents[record.parent_id] = self.line
            if len(parents) > limits.PARENTS:
                raise LimitExceeded(f"{record.child_id} is over the limit of {limits.PARENTS:,} parents.")
        elif shape.name == "event" and record.run_id is not None and record.run_id not in self._runs:
            raise InvalidInput(f"run_id is {record.run_id}, and no earlier line has that run.")
        whole.stage(self._tx, shape.kind, record)
        if shape.name == "attachment":
            self._file(Path(self._dir.attachment(record)), record.size)

    def _task(self, task: Task) -> Task:
        if (task.workspace_kind == "dir") != (task.workspace_path is not None):
            raise InvalidInput("A task has a workspace_path exactly when its workspace_kind is dir.")
        self._tasks[task.id] = self.line
        if task.origin_id or task.family_id or task.current_run_id is not None:
            self._pointing.append((task.id, task.origin_id, task.family_id, task.current_run_id))
        return task._replace(open_parents=0)

    def _log(self, fields: JsonObject) -> None:
        if not lines.LOG_NAME.fullmatch(name := str(fields.get("filename"))):
            raise InvalidInput(f"A log's filename must be like t_1a2b3c4d.7.log, not {values.shown(name)}.")
        self._file(self._dir.logs / name, lines.number(fields.get("size"), "size"))

    def _file(self, path: Path, size: int) -> None:
        if path.exists():
            raise InvalidInput(f"{values.shown(path.name)} is in the file twice.")
        path.parent.mkdir(exist_ok=True)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            while file.tell() < size and (fields := self._next()).get("type") == "data":
                file.write(b64decode(values.text(fields.get("base64"), "base64", lines.LINE_BYTES), validate=True))
            if file.tell() != size:
                raise InvalidInput(f"{values.shown(path.name)} should have {size} bytes and has {file.tell()}.")

    def _get(self, task_id: str) -> Task:
        """A task, whose line is blamed for the next error."""
        self.line = self._tasks[task_id]
        task = tasks.get(self._tx, task_id)
        assert task is not None
        return task

    def _check_pointers(self) -> None:
        open_runs = {run.id: run.task_id for run in runs.active(self._tx)}
        for task_id, origin_id, family_id, run_id in self._pointing:
            self.line = self._tasks[task_id]
            for other in filter(None, (origin_id, family_id)):
                if other not in self._tasks:
                    raise InvalidInput(f"{task_id} descends from {values.shown(other)}, and no line has that task.")
            if run_id is not None and open_runs.pop(run_id, None) != task_id:
                raise InvalidInput(f"current_run_id is {run_id}, which is no open run of {task_id}.")
        for run_id, task_id in open_runs.items():
            self.line = self._runs[run_id]
            raise InvalidInput(f"Run {run_id} is open, but is not the current_run_id of {task_id}.")

    def _derive_waits(self) -> None:
        try:
            TopologicalSorter(self._parents).prepare()
        except CycleError as error:
            cycle = error.args[1]
            self.line = max(self._parents[child][parent] for parent, child in pairwise(cycle))
            raise InvalidInput(f"This link closes a cycle: {values.first_line(' -> '.join(cycle), 200)}.") from None
        for task_id, count in whole.open_parent_counts(self._tx):
            task = self._get(task_id)
            tasks.update(self._tx, task, open_parents=count, status="todo" if task.status in QUEUED else task.status)
        for task_id in whole.free_to_start(self._tx):
            moves.promote_if_free(self._tx, self._get(task_id))

    def _requeue(self) -> None:
        reason = "The board was loaded from a file."
        for run in sorted(runs.active(self._tx)):
            task = self._get(run.task_id)
            runs.update(self._tx, moves.end_run(self._tx, run, "reclaimed", error=reason), active=False)
            moves.move(self._tx, task, moves.waiting_status(task), "reclaimed", {"error": reason}, run.id)
            self.requeued.append(task.id)


def sync(directory: BoardDir) -> None:
    """Done apart from loading, since a board that only proves a backup need not last."""
    for folder in (directory.attachments, directory.logs):
        for path in (*folder.rglob("*"), folder):
            files.sync_directory(path)
