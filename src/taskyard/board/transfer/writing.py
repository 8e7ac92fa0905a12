"""Writing a board out."""

import gzip
import os
import stat
import time
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from pathlib import Path
from typing import IO

from taskyard.board.keeping import Transfer
from taskyard.board.session import Session
from taskyard.board.transfer import lines
from taskyard.config import boardinfo, files
from taskyard.host.terminal import printable_json
from taskyard.model import limits, values
from taskyard.model.errors import BadFile, NotFound, Refused
from taskyard.model.records import JsonObject
from taskyard.store import whole

_CHUNK_BYTES = 768 * limits.KIB


def stamp() -> str:
    return time.strftime("%Y%m%d-%H%M%S")


def unused(folder: Path, stem: str, suffix: str = "") -> Path:
    path, number = folder / f"{stem}{suffix}", 1
    while os.path.lexists(path):
        path = folder / f"{stem}-{(number := number + 1)}{suffix}"
    return path


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """A private file that appears whole and synced, or not at all."""
    if os.path.lexists(path):
        raise Refused(f"{path} exists, and was left as it is. Name a new file.", code="exists")
    if not path.parent.is_dir():
        raise NotFound(f"There is no directory {path.parent}. Create it, or name another.")
    draft = files.hidden_sibling(path)
    try:
        with open(os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600), "w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)
    files.sync_directory(path.parent)


def write_backup(board: Session, file: IO[bytes]) -> Transfer:
    with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file) as packed:
        return write(board, packed, logs=True)


def write(board: Session, file: IO[bytes] | gzip.GzipFile, *, logs: bool) -> Transfer:
    counts, warnings = Counter[str](), list[str]()
    pending, size = list[str](), 0
    try:
        for fields in _content(board, warnings, logs=logs):
            counts[fields["type"]] += 1
            pending.append(line := printable_json(values.to_json(fields)) + "\n")
            if (size := size + len(line)) > _CHUNK_BYTES:
                file.write("".join(pending).encode())
                pending, size = [], 0
    except (UnicodeDecodeError, JSONDecodeError) as error:
        raise board._databases.get(board.slug).damaged(f"a row cannot be read ({error})") from None
    file.write("".join([*pending, values.to_json({"type": "end", "lines": counts.total() + 1}), "\n"]).encode())
    return Transfer(board.slug, {name: counts[name] for name in (*lines.SHAPES, "log")}, warnings)


def _content(board: Session, warnings: list[str], *, logs: bool) -> Iterator[JsonObject]:
    info = _info(board, warnings)
    with board._read() as tx:
        yield {
            "type": "board",
            "format": lines.FORMAT,
            "version": lines.VERSION,
            "slug": board.slug,
            "exported_ms": tx.now,
            "counters": tx.last,
            "info": info,
        }
        for shape in lines.SHAPES.values():
            if shape.name != "attachment":
                for page in whole.pages(tx, shape.kind):
                    yield from map(shape.line, page)
        attachments = [each for page in whole.pages(tx, whole.KINDS["attachment"]) for each in page]
    # Files are read after the snapshot has ended: a database server does not wait for a slow disk.
    for attachment in attachments:
        yield from _with_bytes(lines.SHAPES["attachment"].line(attachment), board.dir.attachment(attachment), warnings)
    for name in sorted(os.listdir(board.dir.logs)) if logs else ():
        if (found := lines.LOG_NAME.fullmatch(name)) and int(found[2]) <= tx.last["run"]:
            yield from _with_bytes({"type": "log", "filename": name}, f"{board.dir.logs}/{name}", warnings)


def _info(board: Session, warnings: list[str]) -> JsonObject:
    try:
        info = boardinfo.read(board.dir.path)
    except BadFile as error:
        warnings.append(f"The board's name and description were left out. {error}")
        return {}
    return {name: value for name, value in info._asdict().items() if value is not None}


def _with_bytes(fields: JsonObject, path: str, warnings: list[str]) -> Iterator[JsonObject]:
    """A file as far as it goes now. A link is left out, since it could lead to anything."""
    try:
        if not stat.S_ISREG(os.lstat(path).st_mode) or os.path.islink(os.path.dirname(path)):
            raise FileNotFoundError
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    except FileNotFoundError:
        warnings.append(f"The {fields['type']} {path} was left out: it is gone, or is not a regular file.")
        return
    with open(descriptor, "rb") as file:
        left = os.fstat(descriptor).st_size
        yield fields | {"size": left}
        while left:
            if not (chunk := file.read(min(left, _CHUNK_BYTES))):
                raise Refused(f"{path} shrank while it was being read. Try again.")
            left -= len(chunk)
            yield {"type": "data", "base64": b64encode(chunk).decode()}
