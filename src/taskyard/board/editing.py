"""Changes that are not transitions: comments and assignment."""

from taskyard.board.session import Session
from taskyard.model import values
from taskyard.model.errors import Refused
from taskyard.model.records import Comment, Task
from taskyard.store import comments, runs, tasks
from taskyard.store.database import Tx


class Editing(Session):
    def comment(self, task_id: str | None, body: str, *, author: str | None = None) -> Comment:
        """Add to a task's thread. Its next worker reads it."""
        with self._write("contribute", "comment") as tx:
            return self._add_comment(tx, self._find(tx, task_id), body, author)

    def unread_comments(self) -> list[Comment]:
        """In a run: what others have said on its task since it began, or since it last asked."""
        with self._read() as tx:
            run = self._own_run(tx)
            if not comments.after(tx, run.task_id, run.seen_comment):
                return []
        with self._write("work", "read comments") as tx:
            run = self._own_run(tx)
            new = comments.after(tx, run.task_id, run.seen_comment)
            runs.update(tx, run, seen_comment=tx.last["comment"])
            return [comment for comment in new if comment.by_person or comment.author != self.actor.name]

    def assign(self, task_id: str, assignee: str | None) -> Task:
        """Give a task to a profile, or with None to nobody."""
        with self._write("manage", "assign tasks") as tx:
            return assign(tx, self._find(tx, task_id), values.assignee(assignee))

    def _add_comment(self, tx: Tx, task: Task, body: str, author: str | None = None) -> Comment:
        comment = Comment(
            tx.next_id("comment"),
            task.id,
            self._signature(author, "author"),
            self.actor.kind == "person",
            tx.now,
            self._required_note(body, "comment"),
        )
        comments.COMMENTS.insert(tx, [comment])
        run_id = self.actor.run_id if task.id == self.actor.task_id else None
        tx.record(task.id, "commented", {"author": comment.author, "len": len(comment.body)}, run_id)
        return comment


def assign(tx: Tx, task: Task, assignee: str | None, **details: object) -> Task:
    if task.status == "running":
        move = f"`kanban reassign {task.id} PROFILE --reclaim`"
        raise Refused(f"{task.id} is running. To stop its worker and move it: {move}.", code="illegal_move")
    if assignee == task.assignee:
        return task
    if task.in_review and assignee is not None and assignee == task.implementer:
        raise Refused(f"{assignee} implemented {task.id}, and so cannot review it. Name another profile.")
    tx.record(task.id, "assigned", {"assignee": assignee, **details})
    reviewer = assignee if task.in_review else task.reviewer
    return tasks.update(
        tx, task, assignee=assignee, reviewer=reviewer, skip_noted=False, consecutive_failures=0, retry_ms=None
    )
