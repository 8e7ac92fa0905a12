"""Listing, making and putting away boards. These change the home's directories, never a board's rows."""

import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from taskyard.board import servers
from taskyard.board.databases import Databases, create_board, existing
from taskyard.config import boardinfo, files
from taskyard.config.boardinfo import BoardInfo
from taskyard.config.home import DEFAULT_BOARD, BoardDir
from taskyard.host.rundir import RunDir
from taskyard.model import values, views
from taskyard.model.errors import BadFile, NotFound, Refused, StorageError, TaskyardError
from taskyard.model.records import JsonObject
from taskyard.model.states import STATUSES
from taskyard.store import runs, tasks
from taskyard.store.address import Address


class BoardSummary(NamedTuple):
    slug: str
    info: BoardInfo
    path: Path
    store: str  # sqlite or postgres
    database: str | None  # a file, or a URL without its password
    is_current: bool
    archive: str | None  # its name in boards/_archived
    counts: dict[str, int]  # by status; empty for a board that is archived or cannot be read
    problem: TaskyardError | None

    @property
    def name(self) -> str:
        return self.info.name or self.slug

    def as_json(self) -> JsonObject:
        return {
            "slug": self.slug,
            **self.info._asdict(),
            "name": self.name,
            "archived": self.archive is not None,
            "archive": self.archive,
            "path": str(self.path),
            "store": self.store,
            "db_path": self.database,
            "is_current": self.is_current,
            "counts": self.counts,
            "total": sum(self.counts.values()),
            "problem": self.problem and views.error(self.problem)["error"],
        }


class Catalogue:
    def __init__(self, databases: Databases) -> None:
        self._databases = databases
        self._home = databases.home

    def summaries(self, *, archived: bool) -> list[BoardSummary]:
        live = [self.summary(slug) for slug in dict.fromkeys([DEFAULT_BOARD, *self._home.slugs()])]
        return live + [self._summary(slug, BoardDir(path)) for slug, path in (self._archives() if archived else ())]

    def summary(self, slug: str) -> BoardSummary:
        directory = existing(self._home, slug)
        return self._summary(directory.path.name, directory)

    def _summary(self, slug: str, directory: BoardDir) -> BoardSummary:
        archive = directory.path.name if directory.path.parent == self._home.archive else None
        info, database = BoardInfo(), None
        problem: TaskyardError | None = None
        counts: dict[str, int] = {}
        try:
            info = boardinfo.read(directory.path)
        except BadFile as error:
            problem = error
        try:
            database = servers.location(directory)
            counts = {} if archive else self._counts(slug)
        except TaskyardError as error:
            problem = error
        store = "postgres" if directory.on_postgres else "sqlite"
        is_current = not archive and slug == self._home.current_slug().strip().lower()
        return BoardSummary(slug, info, directory.path, store, database, is_current, archive, counts, problem)

    def _counts(self, slug: str) -> dict[str, int]:
        counts = dict.fromkeys(STATUSES, 0)
        with self._databases.get(slug).transaction(write=False) as tx:
            for status, _, number in tasks.counts(tx):
                counts[status] += number
        return {status: number for status, number in counts.items() if number}

    def _archives(self) -> list[tuple[str, Path]]:
        """Each archive's slug and directory, oldest first for each slug."""
        named = (re.fullmatch(r"(.+)-(\d+)", path.name) for path in self._home.archive.glob("*"))
        found = sorted((name[1], int(name[2]), name[0]) for name in named if name and values.is_slug(name[1]))
        return [(slug, self._home.archive / name) for slug, _, name in found]

    def add(self, slug: str, fields: Mapping[str, object], url: str | None) -> BoardSummary:
        directory = self._home.board_dir(slug)
        slug = directory.path.name
        info = boardinfo.changed(BoardInfo(created_at=int(time.time())), fields)
        address = None if url is None else Address.of_board(url.strip(), slug)
        if os.path.lexists(directory.path) or not create_board(directory, address, info):
            raise Refused(f"The board {slug} already exists. Choose another name.", code="exists")
        self._home.announce_change()
        return self.summary(slug)

    def switch(self, slug: str) -> BoardSummary:
        with files.lock(self._home.boards):
            files.write_atomically(self._home.current_file, f"{existing(self._home, slug).path.name}\n")
        return self.summary(slug)

    def rename(self, slug: str, name: str) -> BoardSummary:
        return self.amend(slug, name=values.label(name, "name"))

    def amend(self, slug: str, **fields: object) -> BoardSummary:
        with files.lock(self._home.boards):
            path = existing(self._home, slug).path
            boardinfo.write(path, boardinfo.changed(boardinfo.read(path), fields))
        return self.summary(slug)

    def put_away(self, slug: str) -> BoardSummary:
        with self._removing(slug) as directory:
            slug, moment = directory.path.name, int(time.time())
            self._home.archive.mkdir(exist_ok=True)
            while os.path.lexists(target := self._home.archive / f"{slug}-{moment}"):
                moment += 1
            _move(directory.path, target)
        return self._summary(slug, BoardDir(target))

    def delete(self, slug: str) -> None:
        with self._removing(slug) as directory:
            if directory.on_postgres:  # First, because the directory holds the only record of where it is.
                servers.driver(directory).drop()
            _move(directory.path, doomed := files.hidden_sibling(directory.path))
        files.delete_tree(doomed)

    def bring_back(self, name: str, slug: str | None) -> BoardSummary:
        name = values.label(name, "board name").lower()
        with files.lock(self._home.boards):
            archives = self._archives()
            found = [each for each in archives if each[1].name == name] or [
                each for each in archives if each[0] == name
            ]
            if not found:
                raise NotFound(f"There is no archived board {values.shown(name)}. See `kanban boards list --all`.")
            old_slug, source = found[-1]
            target = self._home.board_dir(old_slug if slug is None else slug).path
            if os.path.lexists(target):
                raise Refused(
                    f"The board {target.name} already exists. Restore this one under another name: "
                    f"`kanban boards restore {source.name} --as NAME`.",
                    code="exists",
                )
            _move(source, target)
        self._home.announce_change()
        return self.summary(target.name)

    @contextmanager
    def _removing(self, slug: str) -> Iterator[BoardDir]:
        """Keeps every pass and claim out from the look at the board's runs until its directory has gone."""
        home = self._home
        if (slug := home.board_dir(slug).path.name) == DEFAULT_BOARD:
            raise Refused("The default board cannot be removed. Archive its tasks with `kanban archive ID`.")
        directory = existing(home, slug)
        # The first lock is the one that a restore, an import or `gc` holds.
        with (
            files.lock(directory.path),
            files.lock(home.boards),
            files.lock(home.pass_lock),
            files.lock(home.claims_lock),
        ):
            existing(home, slug)
            if working := self._working(directory):
                raise Refused(
                    f"The board {slug} has {working} active run{'s' * (working > 1)}. Stop new ones with "
                    f"`kanban --board {slug} pause`, and try again when they have ended.",
                    code="active_runs",
                )
            yield directory
            if home.switched_to() == slug:
                home.current_file.unlink()
        self._databases.close_stale()
        home.announce_change()

    def _working(self, directory: BoardDir) -> int:
        """Keepers count too: they are all there is to go by when the database cannot be read."""
        keepers = sum(RunDir(str(path)).keeper_lives() for path in directory.runs.glob("*"))
        try:
            with self._databases.get(directory.path.name).transaction(write=False) as tx:
                active = runs.active(tx)
        except (StorageError, BadFile):
            return keepers
        # An ended run stays active until a dispatcher has seen its processes go, and there may be no dispatcher.
        return max(keepers, sum(not (run.outcome and "ended" in directory.run_dir(run).facts()) for run in active))


def _move(source: Path, target: Path) -> None:
    source.rename(target)
    for parent in {source.parent, target.parent}:
        files.sync_directory(parent)
