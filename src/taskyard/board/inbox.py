"""All that waits for a person. `Reasons` decides what does; this gathers the words and the command for each."""

from collections.abc import Iterator
from typing import NamedTuple

from taskyard.board.reasons import Queue, Reasons, commands
from taskyard.model import views
from taskyard.model.records import JsonObject, Task
from taskyard.store import links, runs, tasks, waiting
from taskyard.store.database import Tx

_NAMED_IN_A_GROUP = 5
_PAUSES = ("board_paused", "profile_paused")


class Item(NamedTuple):
    kind: str  # the code of its `Reason`
    since_ms: int
    title: str
    text: str  # the whole question or reason
    commands: list[str]  # The first answers it.
    tasks: list[Task]  # of a group, the few that have waited longest
    size: int = 1  # how many tasks it stands for

    @property
    def command(self) -> str:
        return self.commands[0]

    @property
    def task(self) -> Task | None:
        """None for a pause, and for a group of several."""
        return self.tasks[0] if self.tasks and self.size == 1 else None

    def as_json(self) -> JsonObject:
        return {
            "kind": self.kind,
            "task_id": self.task.id if self.task else None,
            "title": self.title,
            "text": self.text,
            "command": self.command,
            "other_commands": self.commands[1:],
            "since": views.seconds(self.since_ms),
            "count": self.size,
            "task_ids": [task.id for task in self.tasks],
        }


def items(tx: Tx, reasons: Reasons) -> list[Item]:
    found = [item for task in reasons.stopped_tasks() for item in _of_task(tx, reasons, task)]
    queues = reasons.stopped_queues()
    found += [item for queue in queues if queue.reason.code not in _PAUSES for item in _of_queue(tx, reasons, queue)]
    found += _pauses(reasons, queues)
    return sorted(found, key=lambda item: (item.since_ms, item.tasks[0].seq if item.tasks else 0))


def _of_task(tx: Tx, reasons: Reasons, task: Task) -> Iterator[Item]:
    if task.status != "todo":
        code = reasons.of(task).code
        text = task.block_reason if task.status == "blocked" else task.body
        yield Item(code, task.status_ms, task.title, text or "", commands(code, task.id), [task])
        return
    for parent in links.unfinished_parents(tx, task.id):
        if parent.status == "archived":
            text = f"It waits for {parent.id} ({parent.title}), which was archived unfinished."
            free = commands("parent_archived", task.id, parent_id=parent.id)
            yield Item("parent_archived", max(parent.status_ms, task.status_ms), task.title, text, free, [task])


def _of_queue(tx: Tx, reasons: Reasons, queue: Queue) -> Iterator[Item]:
    code = queue.reason.code
    if code == "needs_review":
        for task in tasks.matching(tx, [queue.status], assignee=queue.assignee or ""):
            request = runs.latest(tx, task.id, "review_requested")
            text = (request.summary if request else None) or ""
            yield Item(code, task.status_ms, task.title, text, commands(code, task.id), [task])
        return
    oldest = waiting.longest(tx, queue.status, queue.assignee, _NAMED_IN_A_GROUP)
    first = oldest[0]
    whose = "with no assignee" if queue.assignee is None else f"for {queue.assignee}"
    title = first.title if queue.size == 1 else f"{queue.size:,} tasks in {queue.status} {whose}"
    answers = commands(code, first.id, profile=queue.assignee or reasons.admission.settings.default_assignee)
    text = reasons.of(first).message
    yield Item(
        code, first.status_ms, title, text if queue.size == 1 else f"{first.id}: {text}", answers, oldest, queue.size
    )


def _pauses(reasons: Reasons, queues: list[Queue]) -> Iterator[Item]:
    default = reasons.admission.settings.default_assignee
    paused = [queue for queue in queues if queue.reason.code in _PAUSES]
    for name, pause in reasons.admission.pauses.items():
        if pause.until_ms is None:  # A timed pause ends alone.
            code, title = ("profile_paused", f"Profile {name}") if name else ("board_paused", "The board")
            size = sum(queue.size for queue in paused if name in ("", queue.assignee or default))
            yield Item(code, pause.since_ms, f"{title} is paused", pause.reason, commands(code, profile=name), [], size)
