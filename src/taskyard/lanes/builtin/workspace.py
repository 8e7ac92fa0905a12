"""The `file` toolset."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import Field

from taskyard.lanes.builtin.tools import RESULT_CHARACTERS, Denied, Failed
from taskyard.model import limits

_LARGEST_FILE = 16 * limits.MIB
_PAGE_CHARACTERS = RESULT_CHARACTERS - 1000
_SEARCH_SECONDS = 10


class Files:
    def __init__(self, workspace: Path, readable: Sequence[Path], *, confined: bool) -> None:
        self._workspace = workspace.resolve()
        self._writable = [self._workspace if confined else Path("/")]
        self._readable = [*self._writable, *(path.resolve() for path in readable)]

    def read_file(self, path: str, first_line: Annotated[int, Field(ge=1)] = 1) -> str:
        """Read a text file. A long one comes in pages."""
        lines = _contents(self._within(path, self._readable)).decode(errors="replace").split("\n")
        if first_line > len(lines):
            raise Failed(f"{path} ends before line {first_line}.")
        page = _page(lines[first_line - 1 :])
        following = first_line + len(page)
        return "\n".join(page + ([f"[More follows: first_line={following}]"] if following <= len(lines) else []))

    def list_files(self, path: str = ".") -> str:
        """List a directory."""
        with os.scandir(self._within(path, self._readable)) as entries:
            return "\n".join(sorted(entry.name + "/" * entry.is_dir() for entry in entries))

    def search_files(self, text: Annotated[str, Field(min_length=1)], path: str = ".") -> str:
        """Find the lines that contain this exact text, in a file or under a directory."""
        page = _page(self._matches(text, self._within(path, self._readable)))
        full = sum(len(line) + 1 for line in page) > _PAGE_CHARACTERS
        return "\n".join(page + (["[There may be more. Narrow the search.]"] if full else [])) or "No matches."

    def write_file(self, path: str, content: str) -> str:
        """Create a file, with any missing directories, or replace it."""
        target, data = self._within(path, self._writable), content.encode()
        if target.exists() and not target.is_file():
            raise Failed(f"{path} is not a regular file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        return f"Wrote {target.write_bytes(data)} bytes to {path}."

    def edit_file(self, path: str, old: Annotated[str, Field(min_length=1)], new: str) -> str:
        """Replace text that occurs exactly once in a file."""
        target = self._within(path, self._writable)
        data = _contents(target)
        if (count := data.count(old.encode())) != 1:
            raise Failed(f"`old` occurs {count} times in {path}. Give text that occurs exactly once.")
        target.write_bytes(data.replace(old.encode(), new.encode()))
        return f"Edited {path}."

    def _within(self, path: str, roots: Sequence[Path]) -> Path:
        real = Path(os.path.realpath(self._workspace / path))
        if not any(real.is_relative_to(root) for root in roots):
            raise Denied(f"{path} is outside the workspace, {self._workspace}.")
        return real

    def _matches(self, text: str, top: Path) -> Iterator[str]:
        deadline = time.monotonic() + _SEARCH_SECONDS
        for file in _files_under(top):
            if time.monotonic() > deadline:
                yield f"[Stopped after {_SEARCH_SECONDS} s. Search a smaller directory.]"
                return
            name = file.relative_to(self._workspace) if file.is_relative_to(self._workspace) else file
            with suppress(OSError, Failed):
                for number, line in enumerate(_contents(file).decode(errors="replace").split("\n"), 1):
                    if text in line:
                        yield f"{name}:{number}: {line[:300]}"


def _files_under(top: Path) -> Iterator[Path]:
    """No link is followed, since it may lead out of the workspace."""
    if not top.is_dir():
        top.stat()  # A wrong path is an error, not a search without matches.
        yield top
    for directory, folders, names in os.walk(top):
        folders[:] = sorted(set(folders) - {".git"})
        yield from (file for name in sorted(names) if not (file := Path(directory, name)).is_symlink())


def _contents(file: Path) -> bytes:
    if file.stat().st_size > _LARGEST_FILE:
        raise Failed(f"{file.name} is larger than {_LARGEST_FILE // limits.MIB} MiB.")
    if not file.is_file():  # Reading a pipe would never end.
        raise Failed(f"{file.name} is not a regular file.")
    return file.read_bytes()


def _page(lines: Iterable[str]) -> list[str]:
    """Up to and including the line that fills it."""
    page, size = [], 0
    for line in lines:
        page.append(line)
        if (size := size + len(line) + 1) > _PAGE_CHARACTERS:
            break
    return page
