"""Where everything lies under `$KANBAN_HOME`."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from taskyard.host import doorbell
from taskyard.host.rundir import RunDir
from taskyard.model import values
from taskyard.model.errors import StorageError
from taskyard.model.records import Attachment, Run, Task

if TYPE_CHECKING:
    from taskyard.config.live import LiveFile
    from taskyard.config.profiles import Profiles
    from taskyard.config.settings import Settings

DEFAULT_BOARD = "default"


def locate(path: str | os.PathLike[str] | None = None) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path or os.environ.get("KANBAN_HOME") or "~/.kanban")))


class BoardDir:
    FOLDERS = ("workspaces", "logs", "attachments", "trash", "runs")

    def __init__(self, path: Path) -> None:
        self.path = path
        self.conversations = path / "conversations"  # made by the first agent that needs it
        self.database = path / "kanban.db"
        self.address = path / "database.json"  # in place of `database`, for a board on PostgreSQL
        self.outage = path / "unreachable"  # touched by a failed connection, and removed by a good one
        self.workspaces, self.logs, self.attachments, self.trash, self.runs = (path / name for name in self.FOLDERS)

    @property
    def on_postgres(self) -> bool:
        return os.path.lexists(self.address)

    def workspace(self, task: Task) -> str:
        return task.workspace_path or f"{self.workspaces}/{task.id}"

    def log(self, run: Run) -> str:
        return f"{self.logs}/{run.task_id}.{run.id}.log"

    def attachment(self, attachment: Attachment) -> str:
        return f"{self.attachments}/{attachment.task_id}/{attachment.filename}"

    def run_dir(self, run: Run) -> RunDir:
        """Named by the claim's random part: a run's number can come round again after a restore."""
        return RunDir(f"{self.runs}/{(run.claim_lock or '').rpartition(':')[2]}")


class Home:
    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        """Open the home, and create it if need be."""
        self.path = locate(path)
        self.boards = self.path / "boards"
        self.archive = self.boards / "_archived"
        self.current_file = self.path / "current"
        self.config_file = self.path / "config.yaml"
        self.claims_lock = self.path / "locks" / "claims"
        self.pass_lock = self.path / "locks" / "pass"
        self.serve_lock = self.path / "locks" / "serve"
        self.doorbells = f"{self.path}/doorbells"
        self._ringer = doorbell.Ringer(self.doorbells)
        if not os.path.isdir(self.doorbells):
            self._create()

    def _create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not os.listdir(self.path):
                self.path.chmod(0o700)
            locks = (self.claims_lock, self.pass_lock, self.serve_lock)
            for folder in ("boards", "profiles", "workflows", "bin", *locks, self.doorbells):
                (self.path / folder).mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise StorageError(
                f"Cannot create the home {self.path}: {error.strerror}. Set KANBAN_HOME to a directory that you own."
            ) from None

    def announce_change(self) -> None:
        """Wake the dispatchers, and whoever follows a board."""
        self._ringer.ring()

    def board_dir(self, slug: str) -> BoardDir:
        return BoardDir(self.boards / values.slug(slug, "board name"))

    def slugs(self) -> list[str]:
        return sorted(each.name for each in os.scandir(self.boards) if values.is_slug(each.name) and each.is_dir())

    def current_slug(self) -> str:
        """The board meant when none is named."""
        return os.environ.get("KANBAN_BOARD") or self.switched_to() or DEFAULT_BOARD

    def switched_to(self) -> str:
        """What `boards switch` wrote, if anything."""
        try:
            return self.current_file.read_text(encoding="utf-8-sig", errors="replace").strip().lower()
        except FileNotFoundError:
            return ""

    @property
    def settings(self) -> "Settings":
        return self.settings_file.get()

    # Loaded on first use, because the frequent verbs need neither.
    @cached_property
    def settings_file(self) -> "LiveFile[Settings]":
        from taskyard.config import settings
        from taskyard.config.live import LiveFile

        return LiveFile(self.config_file, settings.read, missing=settings.Settings())

    @cached_property
    def profiles(self) -> "Profiles":
        from taskyard.config.profiles import Profiles

        return Profiles(self.path / "profiles")
