"""Asking for review, and giving the verdict."""

from collections.abc import Iterable

from taskyard.board import moves, review
from taskyard.board.lifecycle import Lifecycle
from taskyard.board.session import repeatable
from taskyard.model import values
from taskyard.model.errors import Refused
from taskyard.model.records import JsonObject, Task
from taskyard.store import tasks
from taskyard.store.database import Tx


class Reviewing(Lifecycle):
    @repeatable("review_requested")
    def request_review(
        self,
        task_id: str | None = None,
        *,
        summary: str | None = None,
        metadata: JsonObject | None = None,
        reviewer: str | None = None,
        artifacts: Iterable[str] = (),
    ) -> Task:
        """Hand the work to a reviewer, who gets the same workspace. A worker cannot replace the task's reviewer."""
        summary, metadata_json = self._note(summary, "summary"), self._metadata(metadata)
        named = values.assignee(reviewer, "reviewer")
        with self._artifacts(task_id, artifacts) as copied, self._write("work", "ask for review") as tx:
            task = self._find_own(tx, task_id)
            if task.in_review:
                raise Refused(
                    f"{task.id} is in review. Complete it to approve, or request changes.", code="illegal_move"
                )
            moves.require(task, "ask for review of", "running", "ready")
            moves.require_finished_parents(task)
            choices = (task.reviewer, named) if self.actor.kind == "run" else (named, task.reviewer)
            chosen = choices[0] or choices[1] or self.home.settings.default_reviewer
            details = {"artifacts": paths} if (paths := self._record_attachments(tx, task, copied)) else {}
            run_id = moves.hand_off(tx, task, self.actor, "review_requested", summary, metadata_json)
            return review.submit(tx, task, run_id, summary, chosen, **details)

    @repeatable("changes_requested")
    def request_changes(self, task_id: str | None = None, reason: str | None = None, *, fresh: bool = False) -> Task:
        """Send a task in review back to its implementer. Past its budget of reworks, an agent's request holds it."""
        reason = self._required_note(reason or "", "reason")
        with self._write("work", "request changes") as tx:
            return self._send_back(tx, self._find_own(tx, task_id), "changes_requested", reason, fresh)

    def reopen_review(self, task_id: str, *, reason: str | None = None, fresh: bool = False) -> Task:
        """Take a task out of review and give it back to its implementer, with or without a reason."""
        reason = self._note(reason, "reason")
        with self._write("manage", "reopen reviews") as tx:
            return self._send_back(tx, self._find(tx, task_id), "review_reopened", reason, fresh)

    def approve(self, task_id: str, *, summary: str | None = None) -> Task:
        """Release a held task, or accept one that is in review. A note becomes a comment or the hand-off."""
        summary = self._note(summary, "summary")
        with self._write("manage", "approve tasks") as tx:
            task = self._find(tx, task_id)
            if task.status == "blocked" and task.block_kind == "hold":
                if summary:
                    self._add_comment(tx, task, summary)
                return self._release(tx, task)
            if not task.in_review:
                raise Refused(
                    f"{task.id} is neither held nor in review. `kanban why {task.id}` says what it waits for.",
                    code="illegal_move",
                )
            moves.require(task, "approve", "review", "running", "blocked")
            summary = summary or f"Approved by {self.actor.name}."
            return moves.finish(tx, task, moves.hand_off(tx, task, self.actor, "completed", summary), summary, None)

    def _send_back(self, tx: Tx, task: Task, event: str, reason: str | None, fresh: bool) -> Task:
        if not task.in_review:
            raise Refused(f"{task.id} is not in review, so there is nothing to send back.", code="illegal_move")
        moves.require(task, "send back", "review", "running", "blocked")
        limit = review.rounds_allowed(task, self.home.settings) if self.actor.kind == "run" else None
        run_id = moves.hand_off(tx, task, self.actor, "changes_requested", reason)
        return review.send_back(tx, tasks.update(tx, task, fresh=fresh), event, reason, run_id, limit)
