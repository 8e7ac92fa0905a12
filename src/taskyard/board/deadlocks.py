"""Blocked tasks that may need the very child that waits for them. Links cannot show such a cycle, so it is inferred."""

from collections.abc import Iterator

from taskyard.board.diagnoses import Action, Diagnostic
from taskyard.config.settings import Settings
from taskyard.model.records import Task
from taskyard.store import waiting
from taskyard.store.database import Tx

# Workers written for Hermes Kanban start a block's reason with this. It only ever leads to a report.
_REVIEW_MARK = "review-required:"
_REVIEW_SKILLS = {"review", "sdlc-review"}  # ours, and that of Hermes Kanban
_NAMED = 3


def of(tx: Tx, task: Task, settings: Settings) -> Iterator[Diagnostic]:
    if task.status != "blocked" or task.block_kind == "gave_up" or not (children := waiting.children(tx, task.id)):
        return
    if (task.block_reason or "").lstrip().lower().startswith(_REVIEW_MARK):
        yield _report("review", task, children, marked=True)
        return
    asks = task.block_kind != "hold"  # Work is often planned behind a hold.
    names = {task.reviewer, settings.default_reviewer} - {None, task.assignee}
    reviews = [child for child in children if child.assignee in names or not _REVIEW_SKILLS.isdisjoint(child.skills)]
    if asks and reviews and task.started_ms is not None and not task.in_review:
        yield _report("review", task, reviews)
        reported = {child.id for child in reviews}
        children = [child for child in children if child.id not in reported]
    late = waiting.linked_since_its_block(tx, task.id) if asks else set()
    if helpers := [child for child in children if child.origin_id == task.id or child.id in late]:
        yield _report("helper", task, helpers)


def _report(role: str, task: Task, children: list[Task], *, marked: bool = False) -> Diagnostic:
    """An error if the task's own worker said so or made the child; a warning if it only looks that way."""
    named = children[:_NAMED]
    more = f" and {len(children) - len(named):,} more" if len(children) > len(named) else ""
    actions = [Action("Let the child start", f"kanban unlink {task.id} {child.id}") for child in named]
    if role == "review":
        actions.insert(0, Action("If its work is done, finish it", f"kanban complete {task.id} --summary TEXT"))
    return Diagnostic(
        f"{role}_dependency_deadlock",
        "error" if marked or any(child.origin_id == task.id for child in children) else "warning",
        f"Blocked while its {role} waits for it",
        f"{', '.join(child.id for child in named)}{more} cannot start until {task.id} is done. "
        f"If {task.id} needs that {role} first, neither will run.",
        actions,
        task.status_ms,
        {"child_ids": [child.id for child in children]},
        len(children),
    )
