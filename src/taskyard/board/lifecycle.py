"""Completing, blocking, releasing and archiving tasks."""

from collections.abc import Iterable

from taskyard.board import budgets, graph, moves, review
from taskyard.board.attaching import Attaching
from taskyard.board.editing import Editing
from taskyard.board.session import repeatable
from taskyard.model import limits, values
from taskyard.model.errors import NotFound
from taskyard.model.records import JsonObject, Task
from taskyard.model.states import REQUESTABLE_BLOCKS, BlockKind
from taskyard.store import tasks
from taskyard.store.database import Tx

SAME_QUESTION_LIMIT = 3


class Lifecycle(Editing, Attaching):
    @repeatable("completed", "review_requested")
    def complete(
        self,
        task_id: str | None = None,
        *,
        summary: str | None = None,
        metadata: JsonObject | None = None,
        result: str | None = None,
        artifacts: Iterable[str] = (),
        created_cards: Iterable[str] = (),
    ) -> Task:
        """Finish a task with a hand-off for its children, which are promoted in the same transaction.

        `artifacts` are files to keep as attachments, and `created_cards` are tasks that the run says it made.
        One that does not exist refuses the completion. If the task has a reviewer, or was sent back by one, its
        implementer's call asks for review instead.
        """
        result = self._note(result, "result")
        summary = self._note(summary, "summary") or result
        metadata_json = self._metadata(metadata)
        with self._artifacts(task_id, artifacts) as copied, self._write("work", "complete tasks") as tx:
            task = self._find_own(tx, task_id)
            moves.require(task, "complete", "running", "ready", "review", "blocked")
            by_its_worker = self.actor.kind == "run"
            if by_its_worker:
                moves.require_finished_parents(task)
            found = {
                "verified_cards": self._verify_cards(tx, task, created_cards),
                "artifacts": self._record_attachments(tx, task, copied),
            }
            details = {key: value for key, value in found.items() if value}
            if by_its_worker and review.is_due(task):
                run_id = moves.hand_off(tx, task, self.actor, "review_requested", summary, metadata_json)
                task = tasks.update(tx, task, result=result)
                return review.submit(tx, task, run_id, summary, task.reviewer, **details)
            run_id = moves.hand_off(tx, task, self.actor, "completed", summary, metadata_json)
            return moves.finish(tx, task, run_id, summary, result, **details)

    @repeatable("blocked")
    def block(self, task_id: str | None = None, reason: str | None = None, *, kind: BlockKind | None = None) -> Task:
        """Stop a task until someone answers. With kind `dependency` it waits for its parents and resumes alone."""
        kind = values.one_of(kind or "needs_input", "block kind", REQUESTABLE_BLOCKS)
        note = self._required_note if self.actor.kind == "run" else self._note
        reason = note(reason, "reason")
        with self._write("work", "block tasks") as tx:
            task = self._find_own(tx, task_id)
            moves.require(task, "block", "running", "ready", "review", "todo")
            run_id = moves.hand_off(tx, task, self.actor, "blocked", reason)
            if kind == "dependency" and task.open_parents and task.status == "running":
                return moves.move(tx, task, "todo", "dependency_wait", {"reason": reason, "kind": kind}, run_id)
            return self._ask(tx, task, "needs_input" if kind == "dependency" else kind, reason, run_id)

    def unblock(self, task_id: str, *, reason: str | None = None, fresh: bool = False) -> Task:
        """Let a blocked task go on. A reason becomes a comment. Only a person lifts a hold.

        An agent continues its conversation, unless `fresh` asks for a new one.
        """
        with self._write("route", "unblock tasks") as tx:
            task = self._find(tx, task_id)
            moves.require(task, "unblock", "blocked")
            if reason is not None:
                self._add_comment(tx, task, reason)
            return self._release(tx, tasks.update(tx, task, fresh=fresh))

    def answer(self, task_id: str, text: str, *, fresh: bool = False) -> Task:
        """Comment and unblock in one step."""
        return self.unblock(task_id, reason=values.required_text(text, "answer"), fresh=fresh)

    def archive(self, task_id: str) -> Task:
        """Put a task away, stopping its worker. If it is unfinished, its children go on waiting."""
        with self._write("manage", "archive tasks") as tx:
            task = self._find(tx, task_id)
            return task if task.status == "archived" else self._put_away(tx, task, None)

    def _put_away(self, tx: Tx, task: Task, payload: JsonObject | None) -> Task:
        run = moves.open_run(tx, task)
        if run is not None:
            moves.end_run(tx, run, "reclaimed", error=f"{self.actor.name} archived the task")
        return moves.close(tx, task, "archived", "archived", payload, task.current_run_id)

    def _ask(self, tx: Tx, task: Task, kind: BlockKind, reason: str | None, run_id: int | None) -> Task:
        reason = reason or f"Blocked by {self.actor.name}."
        recurrences = task.block_recurrences + 1 if reason == task.block_reason else 1
        payload = {"reason": reason, "kind": kind, "recurrences": recurrences}
        if self.actor.kind == "run" and recurrences >= SAME_QUESTION_LIMIT:
            tx.record(task.id, "block_loop_detected", payload | {"limit": SAME_QUESTION_LIMIT}, run_id)
            payload["kind"] = kind = "hold"
        blocked = moves.hold_up(tx, task, kind, reason, "blocked", payload, run_id, block_recurrences=recurrences)
        for helper in graph.waiting_helpers(tx, blocked):
            graph.report_wait(tx, helper, blocked)
        return blocked

    def _lift_hold(self, tx: Tx, task: Task) -> Task:
        if task.block_kind == "hold":
            self.permit("manage", f"lift the hold on {task.id}")
            if task.run_count or task.family_id:
                task = review.renew(tx, budgets.renew(tx, task, self.home.settings), self.home.settings)
        return task

    def _release(self, tx: Tx, task: Task) -> Task:
        task = self._lift_hold(tx, task)
        status = moves.waiting_status(task)
        payload = None if status == "ready" else {"status": status}
        return moves.move(tx, task, status, "unblocked", payload, consecutive_failures=0)

    def _metadata(self, metadata: object) -> str | None:
        text = values.metadata(metadata)
        if text is None or self.actor.scrub(text) == text:
            return text
        return values.to_json(self._scrubbed(metadata))

    def _scrubbed(self, value: object) -> object:
        """Value by value, since masking a secret in the JSON text itself could break its syntax."""
        if isinstance(value, dict):
            return {self._scrubbed(key): self._scrubbed(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._scrubbed(item) for item in value]
        scrubbed = self.actor.scrub(str(value))
        return value if scrubbed == str(value) else scrubbed

    def _verify_cards(self, tx: Tx, task: Task, cards: Iterable[str]) -> list[str]:
        claimed = [
            values.label(card, "task id").lower() for card in values.sequence(cards, "created_cards", limits.PARENTS)
        ]
        real = {
            card.id for card in tasks.get_many(tx, claimed) if card.origin_id == task.id or self.actor.kind != "run"
        }
        if phantoms := [card for card in claimed if card not in real]:
            raise NotFound(
                f"{task.id} did not create {', '.join(phantoms)}. List only ids that kanban_create returned.",
                code="phantom_cards",
            )
        return claimed
