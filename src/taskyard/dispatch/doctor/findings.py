"""What a check reports."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from taskyard.model.errors import BadFile, TaskyardError

_SHOWN = 3


class Finding(NamedTuple):
    check: str
    status: Literal["ok", "warning", "problem"]
    message: str
    next_step: str | None = None


def guarded(check: str, findings: Iterable[Finding], next_step: str) -> Iterator[Finding]:
    """A check that fails is itself a finding, and the others go on."""
    try:
        yield from findings
    except BadFile as error:
        yield Finding(check, "problem", str(error), "Mend the file in an editor.")
    except OSError as error:
        yield Finding(check, "problem", f"{error}.", "Check that it exists, and that your user may use it.")
    except (TaskyardError, UnicodeError) as error:
        yield Finding(check, "problem", str(error), next_step)


def some(items: Sequence[str]) -> str:
    return "; ".join(items[:_SHOWN]) + (f"; and {len(items) - _SHOWN:,} more" if items[_SHOWN:] else "")
