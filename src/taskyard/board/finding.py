"""Finding out: search, the inbox, diagnostics and the graph. Nothing here changes the board."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from taskyard.board.explaining import Explaining
from taskyard.model import values
from taskyard.model.states import STATUSES, Status
from taskyard.store import tasks

if TYPE_CHECKING:
    from taskyard.board.diagnoses import Diagnosis, Severity
    from taskyard.board.drawing import Graph
    from taskyard.board.inbox import Item
    from taskyard.board.searching import Hit

SEARCH_LIMIT = 20
_LISTING = "list tasks unless its profile is an orchestrator"


class Assignee(NamedTuple):
    name: str
    on_disk: bool  # whether it has a profile
    counts: dict[Status, int]


class Finding(Explaining):
    def search(
        self,
        query: str,
        *,
        status: Status | Iterable[Status] | None = None,
        assignee: str | None = None,
        tenant: str | None = None,
        archived: bool = False,
        limit: int = SEARCH_LIMIT,
    ) -> list["Hit"]:
        """Tasks whose text, comments or hand-offs hold every word and "quoted phrase" of a query, best first."""
        from taskyard.board import searching

        self.permit("route", _LISTING)
        statuses = [values.one_of(each, "status", STATUSES) for each in values.sequence(status, "status", 100)]
        return searching.search(
            self,
            query,
            statuses or [each for each in STATUSES if archived or each != "archived"],
            None if assignee is None else values.assignee(assignee) or "",
            values.optional_label(tenant, "tenant"),
            values.positive(limit, "limit"),
        )

    def inbox(self) -> list["Item"]:
        """All that waits for a person, oldest first, each with its question and the command that answers it."""
        from taskyard.board import inbox

        self.permit("route", _LISTING)
        with self._read() as tx:
            return inbox.items(tx, self._reasons(tx))

    def diagnostics(self, task_id: str | None = None, *, severity: "Severity" = "warning") -> list["Diagnosis"]:
        """What looks wrong with the board, or with one task, at this severity or above."""
        from taskyard.board.diagnoses import SEVERITIES
        from taskyard.board.diagnosing import Examination

        least = values.one_of(severity, "severity", SEVERITIES)
        if task_id is None:
            self.permit("route", _LISTING)
        with self._read() as tx:
            task = None if task_id is None else self._find(tx, task_id)
            return Examination(tx, self._reasons(tx), self.dir, dispatched=self._is_dispatched()).report(task, least)

    def assignees(self) -> list[Assignee]:
        """The profiles and the names on tasks, in order of name. Archived tasks are not counted."""
        found = {name: Assignee(name, True, {}) for name in self.home.profiles.names()}
        with self._read() as tx:
            counts = tasks.counts(tx, [each for each in STATUSES if each != "archived"])
        for status, name, number in sorted(counts, key=lambda row: STATUSES.index(row[0])):
            if name is not None:
                found.setdefault(name, Assignee(name, False, {})).counts[status] = number
        return [found[name] for name in sorted(found)]

    def graph(self, task_id: str | None = None, *, archived: bool = False) -> "Graph":
        """A task with its ancestors and descendants, or all unfinished work; either with the parents it hangs on."""
        from taskyard.board import drawing

        self.permit("route", _LISTING)
        with self._read() as tx:
            return drawing.graph(tx, None if task_id is None else self._find(tx, task_id).id, archived=archived)
