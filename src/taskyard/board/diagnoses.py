"""What a diagnosis is made of."""

from typing import Literal, NamedTuple

from taskyard.model import views
from taskyard.model.records import JsonObject, Task

Severity = Literal["warning", "error", "critical"]
SEVERITIES: tuple[Severity, ...] = ("warning", "error", "critical")


class Action(NamedTuple):
    label: str
    command: str


class Diagnostic(NamedTuple):
    kind: str
    severity: Severity
    title: str
    detail: str
    actions: list[Action]  # The first is the one to try first. None loses work.
    since_ms: int
    data: JsonObject
    occurrences: int = 1
    run_id: int | None = None

    @property
    def rank(self) -> int:
        return SEVERITIES.index(self.severity)


class Diagnosis(NamedTuple):
    """All that is wrong with one task, or with no task, the board. The worst comes first."""

    task: Task | None
    diagnostics: list[Diagnostic]
    now_ms: int

    def as_json(self) -> JsonObject:
        task = self.task
        return {
            "task_id": task.id if task else None,
            "title": task.title if task else None,
            "status": task.status if task else None,
            "assignee": task.assignee if task else None,
            "diagnostics": [self._json(each) for each in self.diagnostics],
        }

    def _json(self, found: Diagnostic) -> JsonObject:
        return {
            "kind": found.kind,
            "severity": found.severity,
            "title": found.title,
            "detail": found.detail,
            "actions": [
                {"kind": "cli_hint", "label": label, "payload": {"command": command}, "suggested": position == 0}
                for position, (label, command) in enumerate(found.actions)
            ],
            "first_seen_at": views.seconds(found.since_ms),
            "last_seen_at": views.seconds(self.now_ms),
            "count": found.occurrences,
            "run_id": found.run_id,
            "data": found.data,
        }
