"""Creating tasks, and the limits on those that agents create."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from taskyard.board import drafts, graph, moves
from taskyard.board.drafts import Draft, TaskFields
from taskyard.board.session import Session
from taskyard.model import amounts, limits
from taskyard.model.errors import Forbidden, LimitExceeded, Refused
from taskyard.model.records import Task
from taskyard.model.states import Status
from taskyard.store import links, runs, tasks
from taskyard.store.database import Tx


class Creating(Session):
    def create(self, title: str, **fields: Unpack[TaskFields]) -> Task:
        """Add a task. If its `idempotency_key` was ever used on this board, give that task instead."""
        draft = drafts.draft({"title": title, **fields})
        with self._write("contribute", "create tasks") as tx:
            key = draft.columns.get("idempotency_key")
            if key and (existing := tasks.by_keys(tx, [key]).get(key)):
                return existing
            parents = [self._find(tx, parent) for parent in draft.parents]
            (task_id,) = fresh_ids(tx, 1)
            task = build(tx, task_id, draft, parents, self._provenance(tx, draft))
            store(tx, [(task, parents)])
            return task

    def _provenance(self, tx: Tx, draft: Draft) -> dict[str, Any]:
        """The columns that follow from who creates a task, having checked that they may."""
        given = draft.columns
        columns: dict[str, Any] = {"created_by": self._signature(given.get("created_by"), "creator")}
        columns |= self._adjusted(tx, draft)
        if self.actor.kind == "person":
            return columns
        if "max_runs" in given:
            self.permit("manage", "set max_runs")
        if given.keys() & {"max_tokens", "max_cost", "run_budget"}:
            self.permit("manage", "set budgets")
        if self.actor.kind == "client":
            return columns

        run, origin = self._own_run(tx), self._find(tx, None)
        if run.created_count >= limits.TASKS_PER_RUN:
            raise LimitExceeded(f"A run may create {limits.TASKS_PER_RUN} tasks. Group the rest, or ask a person.")
        if origin.depth >= limits.CREATION_DEPTH:
            raise LimitExceeded(
                f"Tasks may create tasks to a depth of {limits.CREATION_DEPTH}. Do this work yourself, or ask a person."
            )
        if origin.tenant and given.get("tenant") not in (None, origin.tenant):
            raise Forbidden(f"Tasks from this run belong to tenant {origin.tenant}. Leave the tenant out.")
        if path := given.get("workspace_path"):
            self._permit_directory(path, origin)
        runs.update(tx, run, created_count=run.created_count + 1)
        return columns | {"origin_id": origin.id, "family_id": origin.family_id or origin.id, "depth": origin.depth + 1}

    def _adjusted(self, tx: Tx, draft: Draft) -> dict[str, Any]:
        """The columns that are not stored as they were given."""
        given = draft.columns
        columns: dict[str, Any] = {}
        if given.get("workspace_path") == "":
            columns["workspace_path"] = self._default_directory()
        if self.actor.kind == "run":
            columns["tenant"] = self._find(tx, None).tenant or given.get("tenant")
            texts = ("title", "body", "block_reason")
            columns |= {name: self.actor.scrub(given[name]) for name in texts if given.get(name)}
        return columns

    def _default_directory(self) -> str:
        from taskyard.config import boardinfo

        if (path := boardinfo.read(self.dir.path).default_workdir) is None:
            raise Refused(
                f"Board {self.slug} has no default directory. Use dir:PATH, or set one with "
                f"`kanban boards set-default-workdir {self.slug} PATH`."
            )
        return path

    def _permit_directory(self, path: str, origin: Task) -> None:
        permitted = [*self.home.settings.permitted_dirs, *filter(None, [origin.workspace_path])]
        if not any(Path(path).resolve().is_relative_to(Path(root).resolve()) for root in permitted):
            raise Forbidden(
                f"A worker may name only its own dir: workspace or one under permitted_dirs, and {path} is neither. "
                "Use a scratch workspace, or ask a person."
            )


def fresh_ids(tx: Tx, count: int) -> list[str]:
    ids: set[str] = set()
    while len(ids) < count:
        drawn = {f"t_{os.urandom(4).hex()}" for _ in range(count - len(ids))}
        ids |= drawn - tasks.taken_ids(tx, drawn)
    return sorted(ids)  # Many rows go into an index faster in its own order.


def build(tx: Tx, task_id: str, draft: Draft, parents: Sequence[Task], provenance: dict[str, Any]) -> Task:
    columns = draft.columns | provenance
    if columns.get("scheduled_ms", tx.now) <= tx.now:
        columns.pop("scheduled_ms", None)
    if "max_cost" in columns:
        columns["max_cost_micro"] = amounts.micro(columns.pop("max_cost"))
    task = Task(
        seq=tx.next_id("task"),
        id=task_id,
        status="ready",
        status_ms=tx.now,
        created_ms=tx.now,
        open_parents=len({parent.id for parent in parents if not parent.finished}),
        **columns,
    )
    status: Status = "triage" if draft.triage else "blocked" if task.block_kind else moves.waiting_status(task)
    return task if status == task.status else task._replace(status=status)


def store(tx: Tx, new: Sequence[tuple[Task, Sequence[Task]]]) -> None:
    """Write built tasks, each with its parents."""
    tasks.insert(tx, [task for task, _ in new])
    pairs = []
    for task, parents in new:
        distinct = {parent.id: parent for parent in parents}
        pairs += [(parent_id, task.id) for parent_id in distinct]
        payload = {"assignee": task.assignee, "status": task.status, "parents": list(distinct), "tenant": task.tenant}
        tx.record(task.id, "created", payload)
        if task.status == "blocked":
            tx.record(task.id, "blocked", {"reason": task.block_reason, "kind": "hold"})
        for parent in distinct.values():
            if parent.status == "blocked":
                graph.report_wait(tx, task, parent)
    links.insert(tx, pairs)
