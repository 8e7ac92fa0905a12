"""What a profile remembers between tasks: a Markdown file for each tenant, with one note on a line."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from taskyard.config import excerpts, files
from taskyard.model import limits, values
from taskyard.model.errors import InvalidInput, LimitExceeded, NotFound

MOST_BYTES = 8 * limits.KIB


class Memory:
    def __init__(self, profile_directory: Path, tenant: str | None) -> None:
        self.path = profile_directory / "memory" / _file_name(tenant)

    def shown(self) -> str:
        # A stray byte from one worker must not keep all later ones from starting.
        return excerpts.read(self.path, MOST_BYTES, errors="replace")

    def prepare(self) -> Path:
        """The file's path, with its folder made."""
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        return self.path

    @contextmanager
    def locked(self) -> Iterator[None]:
        with files.lock(self.prepare().parent):
            yield

    def change(self, note: str | None, forget: str | None) -> int:
        """Add a note, drop the one that holds `forget`, or both at once. Gives the bytes left. Hold the lock."""
        before = files.read_text(self.path) if self.path.exists() else ""
        lines = before.removesuffix("\n").split("\n") if before else []
        if forget is not None:
            dropped = _only_match(lines, _one_line(forget))
            lines = [line for line in lines if line != dropped]
        if note is not None and (added := f"- {_one_line(note)}") not in lines:
            lines.append(added)
        after = "".join(f"{line}\n" for line in lines)
        size = len(after.encode())
        # A file that was overfilled by hand may still shrink.
        if size > max(MOST_BYTES, len(before.encode())):
            raise LimitExceeded(
                f"This would take the memory {size - MOST_BYTES:,} bytes over its limit of {limits.size(MOST_BYTES)}. "
                f"Shorten the note, or make room with `forget`. It now holds:\n{self.shown()}"
            )
        files.write_atomically(self.path, after)
        return max(0, MOST_BYTES - size)


def _file_name(tenant: str | None) -> str:
    """No two tenants share one, even where the file system ignores case: a slug has no capital and no dot."""
    if not tenant:
        return "no-tenant.md"
    if values.is_slug(tenant):
        return f"tenant-{tenant}.md"
    hint = "-".join(re.findall("[a-z0-9]+", tenant.lower()))[:40]
    return f"tenant-{hint}.{hashlib.sha256(tenant.encode()).hexdigest()[:32]}.md"


def _one_line(text: str) -> str:
    return " ".join(text.split()).removeprefix("- ")


def _only_match(lines: list[str], words: str) -> str:
    matches = [line for line in lines if _one_line(line) == words][:1] or [
        line for line in dict.fromkeys(lines) if words in _one_line(line)
    ]
    if not matches:
        raise NotFound(f"No note contains {values.shown(words)}. Quote a part of one exactly.")
    if len(matches) > 1:
        raise InvalidInput(f"{len(matches):,} notes contain {values.shown(words)}. Quote more of the one to forget.")
    return matches[0]
