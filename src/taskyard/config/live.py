"""A file's parsed content that follows edits, and keeps the last good version through a broken one."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from taskyard.model.errors import BadFile

Value = TypeVar("Value")


class LiveFile(Generic[Value]):
    def __init__(self, path: Path, read: Callable[[Path], Value], *, missing: Value) -> None:
        self._path = path
        self._name = str(path)
        self._read = read
        self._missing = missing
        self._stamp: tuple[int, int, int] | None = None
        self._good: list[Value] = []
        self.problem: str | None = None

    def get(self) -> Value:
        """Raises `BadFile` only if this process has never seen a good version."""
        try:
            found = os.stat(self._name) if os.access(self._name, os.F_OK, follow_symlinks=False) else None
        except FileNotFoundError:  # Its target is away; that must not bring back the defaults.
            self._stamp, self.problem = None, f"{self._path} is a link to a file that does not exist."
            return self._last_good()
        if found is None:
            self._stamp, self._good, self.problem = None, [self._missing], None
            return self._missing
        stamp = (found.st_ino, found.st_ctime_ns, found.st_size)
        if stamp != self._stamp:
            self._stamp = stamp
            try:
                self._good, self.problem = [self._read(self._path)], None
            except BadFile as error:
                self.problem = str(error)
            except OSError as error:
                self._stamp, self.problem = None, f"{self._path} cannot be read: {error.strerror}."
        return self._last_good()

    def _last_good(self) -> Value:
        if not self._good:
            raise BadFile(self.problem or "")
        return self._good[0]
