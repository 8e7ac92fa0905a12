"""A board's `board.json`: what is said about it outside its database. The file is optional."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from taskyard.config import files, yamlfile
from taskyard.model import values
from taskyard.model.errors import BadFile, TaskyardError


class BoardInfo(NamedTuple):
    name: str | None = None
    description: str | None = None
    icon: str | None = None
    color: str | None = None
    default_workdir: str | None = None  # what `--workspace dir` means with no path
    created_at: int | None = None


CHECKS: dict[str, yamlfile.Check] = {
    "name": values.optional_label,
    "description": values.optional_text,
    "icon": values.optional_label,
    "color": values.optional_label,
    "default_workdir": yamlfile.optional(values.absolute_path),
    "created_at": yamlfile.optional(lambda value, what: values.moment(value, what) // 1000),
}


def changed(info: BoardInfo, fields: Mapping[str, object]) -> BoardInfo:
    return info._replace(**{key: CHECKS[values.one_of(key, "field", CHECKS)](fields[key], key) for key in fields})


def read(directory: Path) -> BoardInfo:
    path = directory / "board.json"
    if not path.exists():
        return BoardInfo()
    try:
        return changed(BoardInfo(), dict(json.loads(files.read_text(path))))
    except OSError as error:
        raise BadFile(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None
    except (ValueError, TypeError, TaskyardError) as error:
        raise BadFile(f"{path}: {error}") from None


def write(directory: Path, info: BoardInfo) -> None:
    files.write_atomically(directory / "board.json", json.dumps(info._asdict(), ensure_ascii=False, indent=2) + "\n")
