"""Reading a board. Nothing here changes it."""

import builtins
from collections.abc import Iterable
from typing import NamedTuple

from taskyard.board.attaching import Attaching
from taskyard.model import values, views
from taskyard.model.errors import NotFound, Refused
from taskyard.model.records import Attachment, Comment, Event, JsonObject, Run, Task
from taskyard.model.states import EVENT_KINDS, STATUSES, Status
from taskyard.store import attachments, comments, events, links, runs, tasks

SORTS = tuple(tasks.ORDERS)


class Details(NamedTuple):
    task: Task
    parents: list[str]
    children: list[str]
    comments: list[Comment]
    events: list[Event]
    runs: list[Run]
    attachments: list[Attachment]

    @property
    def latest_summary(self) -> str | None:
        return next((run.summary for run in reversed(self.runs) if run.summary), None)


class Stats(NamedTuple):
    """Archived tasks are not counted."""

    by_status: dict[Status, int]
    by_assignee: dict[str, dict[Status, int]]
    oldest_ready_age_seconds: int | None
    now: int


class Page(NamedTuple):
    """Events, and the cursor to ask with next."""

    events: list[Event]
    cursor: int


class Reading(Attaching):
    def show(self, task_id: str | None = None, *, last: int | None = None) -> Details:
        """A task and all that hangs on it, from one snapshot. `last` bounds the comments and the events."""
        with self._read() as tx:
            task = self._find(tx, task_id)
            return Details(
                task,
                links.parent_ids(tx, task.id),
                links.child_ids(tx, task.id),
                comments.of_task(tx, task.id, last),
                events.of_task(tx, task.id, last),
                runs.of_task(tx, task.id),
                attachments.of_task(tx, task.id),
            )

    def details_json(self, details: Details) -> JsonObject:
        return {
            "task": self.as_json(details.task),
            "latest_summary": details.latest_summary,
            "parents": details.parents,
            "children": details.children,
            "comments": [views.comment(comment) for comment in details.comments],
            "events": [views.event(event) for event in details.events],
            "runs": [views.run(run) for run in details.runs],
            "attachments": [self.attachment_json(attachment) for attachment in details.attachments],
        }

    def list(
        self,
        *,
        status: Status | Iterable[Status] | None = None,
        assignee: str | None = None,
        tenant: str | None = None,
        archived: bool = False,
        sort: str = "priority",
        limit: int | None = None,
        offset: int = 0,
    ) -> builtins.list[Task]:
        """Tasks, by default higher priority first and then older. An assignee of `none` finds the unassigned."""
        self.permit("route", "list tasks unless its profile is an orchestrator")
        statuses = [values.one_of(each, "status", STATUSES) for each in values.sequence(status, "status", 100)]
        with self._read() as tx:
            return tasks.matching(
                tx,
                statuses or [each for each in STATUSES if archived or each != "archived"],
                assignee=None if assignee is None else values.assignee(assignee) or "",
                tenant=values.optional_label(tenant, "tenant"),
                order=values.one_of(sort, "sort order", SORTS),
                limit=None if limit is None else values.positive(limit, "limit"),
                offset=values.count(offset, "offset"),
            )

    def links(self, task_id: str | None = None) -> tuple[builtins.list[str], builtins.list[str]]:
        """The ids of a task's parents, and of its children."""
        with self._read() as tx:
            task = self._find(tx, task_id)
            return links.parent_ids(tx, task.id), links.child_ids(tx, task.id)

    def runs(self, task_id: str | None = None) -> builtins.list[Run]:
        with self._read() as tx:
            return runs.of_task(tx, self._find(tx, task_id).id)

    def get_run(self, run_id: int) -> Run:
        with self._read() as tx:
            if (run := runs.get(tx, values.count(run_id, "run id"))) is None:
                raise NotFound(f"There is no run {run_id} on board {self.slug}.")
            return run

    def active_runs(self) -> builtins.list[Run]:
        """Runs that are open, or whose processes may still exist."""
        with self._read() as tx:
            return sorted(runs.active(tx))

    def stats(self) -> Stats:
        with self._read() as tx:
            counts, oldest = (
                tasks.counts(tx, [each for each in STATUSES if each != "archived"]),
                tasks.oldest_ready_ms(tx),
            )
        stats = Stats({}, {}, None if oldest is None else max(0, tx.now - oldest) // 1000, tx.now // 1000)
        for status, assignee, number in sorted(counts, key=lambda row: STATUSES.index(row[0])):
            stats.by_status[status] = stats.by_status.get(status, 0) + number
            if assignee is not None:
                stats.by_assignee.setdefault(assignee, {})[status] = number
        return stats

    def events(
        self,
        after: int = 0,
        *,
        task_id: str | None = None,
        kinds: Iterable[str] = (),
        assignee: str | None = None,
        tenant: str | None = None,
        limit: int = 1000,
        skip_gaps: bool = False,
    ) -> Page:
        """The events after a cursor, oldest first. No event is ever added behind a cursor.

        A cursor that `gc` or a restore has passed is refused with the code `resync`; with `skip_gaps`, it moves to the
        present instead. A read from 0 gets what is left; while it pages through the collected stretch, its cursors
        are negative.
        """
        wanted = [values.one_of(kind, "event kind", EVENT_KINDS) for kind in values.sequence(kinds, "kinds", 100)]
        with self._read() as tx:
            if 0 < after < tx.last["collected"] or abs(after) > tx.last["event"]:
                if skip_gaps:
                    return Page([], tx.last["event"])
                raise Refused(
                    f"Cannot go on from event {abs(after)}: the history of board {self.slug} was collected or restored "
                    f"since, or never got that far. Resync: read the board again, then follow from {tx.last['event']}.",
                    code="resync",
                )
            found = events.after(
                tx,
                abs(after),
                limit := values.positive(limit, "limit"),
                task_id=None if task_id is None else self._find(tx, task_id).id,
                kinds=wanted,
                assignee=values.assignee(assignee),
                tenant=values.optional_label(tenant, "tenant"),
            )
            cursor = found[-1].id if len(found) == limit else tx.last["event"]
            return Page(found, -cursor if cursor < tx.last["collected"] else cursor)

    def context(self, task_id: str | None = None) -> str:
        """What a worker on this task reads first: at most 64 KiB, saying what it leaves out."""
        from taskyard.board.context import build

        with self._read() as tx:
            return build(tx, self._find(tx, task_id), self.dir)
