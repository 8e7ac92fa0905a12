"""Reading what a command line points to: files, standard input, JSON and ids."""

import json
import re
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import nullcontext

from taskyard.board import Board
from taskyard.model import limits, values
from taskyard.model.errors import BadFile, InvalidInput, LimitExceeded, NotFound
from taskyard.model.records import JsonObject


def text_of(path: str, what: str, max_bytes: int) -> str:
    """A file's text, or with `-` that of standard input. No more is read than could be accepted."""
    name = "Standard input" if path == "-" else path
    most = 2 * max_bytes + 3  # Room for a byte-order mark and CRLF; the kernel applies the exact limit.
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            data = file.read(most + 1)
    except OSError as error:
        raise NotFound(f"Cannot read the {what} from {name}: {error.strerror}. Check the path.") from None
    if len(data) > most:
        raise LimitExceeded(f"{name} is over the limit of {limits.size(max_bytes)} for a {what}.")
    try:
        return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadFile(f"{name}, line {line}: this is not UTF-8 text. Save it as UTF-8.") from None


def text_or_stdin(value: str | None, what: str, max_bytes: int = limits.NOTE_BYTES) -> str | None:
    return text_of("-", what, max_bytes) if value == "-" else value


def body(options: Namespace) -> str | None:
    """What --body or --body-file gives."""
    if options.body is not None and options.body_file is not None:
        raise InvalidInput("Give --body or --body-file, not both.")
    source = "-" if options.body == "-" else options.body_file
    return options.body if source is None else text_of(source, "body", limits.BODY_BYTES)


def metadata(value: str | None) -> JsonObject | None:
    if (text := text_or_stdin(value, "metadata", limits.METADATA_BYTES)) is None:
        return None
    try:
        parsed = json.loads(text)
    except ValueError as error:
        raise InvalidInput(f"--metadata is not JSON: {error}.") from None
    except RecursionError:
        raise LimitExceeded(f"The metadata is nested past the limit of {limits.METADATA_LEVELS} levels.") from None
    values.metadata(parsed)
    return dict(parsed) if parsed is not None else None


def task_and_text(board: Board, words: Sequence[str], what: str) -> tuple[str | None, str | None]:
    """Split `ID TEXT...`. In a run the id may be left out, so there it must be spelled with its `t_`."""
    names_a_task = bool(words) and (board.actor.kind != "run" or re.fullmatch(r"(?i)t_[0-9a-f]+", words[0]))
    task_id, rest = (words[0], words[1:]) if names_a_task else (None, words)
    return task_id, text_or_stdin(" ".join(rest), what) or None


def seconds(value: str | None, what: str) -> float | None:
    """A duration that may also be a fraction of a second."""
    if value is None:
        return None
    return float(value) if re.fullmatch(r"\d{1,9}(\.\d*)?|\.\d+", value) else values.duration(value, what)
