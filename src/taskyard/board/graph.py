"""Links: a child waits until every parent has finished."""

from typing import NamedTuple

from taskyard.board import moves
from taskyard.board.session import Session
from taskyard.model import limits
from taskyard.model.errors import LimitExceeded, NotFound, Refused
from taskyard.model.records import JsonObject, Task
from taskyard.model.states import QUEUED
from taskyard.store import links, tasks
from taskyard.store.database import Tx


class Link(NamedTuple):
    parent: Task
    child: Task

    @property
    def gated(self) -> bool:
        """Whether the child now has to wait for this parent."""
        return not self.parent.finished and self.child.status not in ("done", "archived")


class Linking(Session):
    def link(self, parent_id: str, child_id: str) -> Link:
        """Make a child wait for a parent. Linking them again changes nothing."""
        with self._write("contribute", "link tasks") as tx:
            parent, child = self._find(tx, parent_id), self._find(tx, child_id)
            if links.exists(tx, parent.id, child.id):
                return Link(parent, child)
            self._check_link(tx, parent, child)
            links.insert(tx, [(parent.id, child.id)])
            tx.record(child.id, "linked", {"parent": parent.id, "child": child.id})
            if parent.finished:
                return Link(parent, child)
            waits = child.open_parents + 1
            if child.status in QUEUED:
                payload = _wait(child, parent)
                return Link(parent, moves.move(tx, child, "todo", "dependency_wait", payload, open_parents=waits))
            link = Link(parent, tasks.update(tx, child, open_parents=waits))
            if link.gated and parent.status == "blocked":
                report_wait(tx, child, parent)
            return link

    def unlink(self, parent_id: str, child_id: str) -> Link:
        """Remove a link, and promote the child if it waited for nothing else."""
        with self._write("manage", "remove links") as tx:
            parent, child = self._find(tx, parent_id), self._find(tx, child_id)
            if not links.exists(tx, parent.id, child.id):
                raise NotFound(
                    f"{parent.id} is not a parent of {child.id}. `kanban show {child.id}` lists its parents."
                )
            return Link(parent, moves.promote_if_free(tx, cut(tx, parent, child)))

    def _check_link(self, tx: Tx, parent: Task, child: Task) -> None:
        if parent.id == child.id:
            raise Refused(f"{child.id} cannot wait for itself. Name two different tasks.", code="cycle")
        if child.status == "running" and child.id != self.actor.task_id:
            raise Refused(f"{child.id} is running, so a new parent could not hold it back. Block it first.")
        if links.leads_to(tx, child.id, parent.id):
            raise Refused(f"{parent.id} already waits for {child.id}, so this link would make a cycle.", code="cycle")
        if links.parent_count(tx, child.id) >= limits.PARENTS:
            raise LimitExceeded(f"{child.id} is at the limit of {limits.PARENTS:,} parents. Join them in stages.")


def cut(tx: Tx, parent: Task, child: Task) -> Task:
    links.delete(tx, parent.id, child.id)
    tx.record(child.id, "unlinked", {"parent": parent.id, "child": child.id})
    return child if parent.finished else tasks.update(tx, child, open_parents=child.open_parents - 1)


def waiting_helpers(tx: Tx, task: Task) -> list[Task]:
    """Tasks that this one's workers created, and that cannot start until it has finished."""
    created = tasks.created_from(tx, task.id)
    return [helper for helper in created if helper.status == "todo" and links.exists(tx, task.id, helper.id)]


def report_wait(tx: Tx, child: Task, parent: Task) -> None:
    tx.record(child.id, "dependency_wait", _wait(child, parent))


def describe_wait(child: Task, parent: Task) -> str:
    if parent.status != "blocked":
        return f"{child.id} waits for {parent.id}."
    return (
        f"{child.id} waits for {parent.id}, which is blocked. If {parent.id} needs {child.id} first, neither will "
        f"run: a person frees it with `kanban unlink {parent.id} {child.id}`."
    )


def _wait(child: Task, parent: Task) -> JsonObject:
    return {"reason": describe_wait(child, parent), "kind": "dependency", "parent": parent.id}
