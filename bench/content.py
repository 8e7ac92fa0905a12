"""What is on a filled board, whichever side holds it."""

import time
from collections.abc import Iterator
from typing import NamedTuple

GROUP = 20  # A board's size is a multiple of this: 18 tasks are done, one is ready and one waits for that one.
EVENTS_PER_TASK = 10
HEARTBEATS = 7  # With created, claimed, commented and completed, 18 done tasks and 2 open ones have 200 events.

BODY = (
    "The export drops rows whose date has no time zone. Find where they are filtered, keep them, and add a test "
    "with a file that mixes both kinds. Leave the format of the output as it is: other teams parse it."
)
COMMENT = "The nightly job reads this file too, so check it as well."
SUMMARY = "Kept the rows without a time zone, and added two tests."
METADATA_JSON = '{"changed_files":["export.py","test_export.py"],"tests_run":14}'
_ASSIGNEES = ("coder", "reviewer", "researcher", "writer", "tester")


class Entry(NamedTuple):
    id: str
    title: str
    assignee: str
    priority: int
    status: str
    parents: list[str]
    created_at: int


def task_id(number: int) -> str:
    """Distinct, and scattered as random ids are: multiplying by an odd number permutes the 32-bit values."""
    return f"t_{(number + 1) * 0x9E3779B1 % 2**32:08x}"


def middle(count: int) -> str:
    """A task in the middle of a board that is done and has a parent."""
    return task_id(count // GROUP // 2 * GROUP + 1)


def entries(count: int) -> Iterator[Entry]:
    """A task a minute up to now. Every second one is the child of the one before."""
    now = int(time.time())
    for number in range(count):
        yield Entry(
            task_id(number),
            f"Fix the export of report {number}",
            _ASSIGNEES[number % len(_ASSIGNEES)],
            number % 3,
            {GROUP - 2: "ready", GROUP - 1: "todo"}.get(number % GROUP, "done"),
            [task_id(number - 1)] if number % 2 else [],
            now - 60 * (count - number),
        )


def step(number: int) -> dict[str, str]:
    """A task of a graph."""
    return {"title": f"Step {number}", "body": BODY, "assignee": _ASSIGNEES[number % len(_ASSIGNEES)]}


def census(count: int) -> dict[str, int]:
    """What a side must report after filling a board."""
    groups = count // GROUP
    return {"done": count - 2 * groups, "ready": groups, "todo": groups, "events": count * EVENTS_PER_TASK}
