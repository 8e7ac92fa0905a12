"""Putting a checked plan on the board, within one transaction."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from taskyard.board import creating, recurring
from taskyard.board.creating import Creating
from taskyard.board.plans import identity
from taskyard.board.plans.checking import Entry, Plan
from taskyard.model.errors import StorageError, TaskyardError
from taskyard.model.records import Schedule, Task
from taskyard.store import plans, schedules, tasks
from taskyard.store.database import Tx


class Applied(NamedTuple):
    """What a plan came to, by key. After a dry run, what is new has an empty id."""

    tasks: dict[str, Task]
    schedules: dict[str, Schedule]
    created: list[str]  # the keys that are new
    differing: dict[str, list[str]]  # for keys that existed, the fields in which the plan says something else
    warnings: list[str]


class Placer:
    def __init__(self, board: Creating, tx: Tx, plan: Plan, keys: Sequence[str | None]) -> None:
        """`keys` has each entry's idempotency key."""
        self._board, self._tx, self._plan, self._keys = board, tx, plan, keys
        self._applied = Applied({}, {}, [], {}, [])
        self._existing = tasks.by_keys(tx, filter(None, keys))
        self._links = plans.parents_of(tx, [task.id for task in self._existing.values()])
        self._ids = iter(creating.fresh_ids(tx, len(keys) - len(self._existing)))
        self._outside: dict[str, Task] = {}
        self._new: list[tuple[Task, Sequence[Task]]] = []

    def place(self) -> Applied:
        for entry, key in zip(self._plan.entries, self._keys, strict=True):
            field: str | None = "parents"
            try:
                parents = [self._parent(each) for each in entry.draft.parents]
                field = None
                if entry.schedule is not None:
                    field = "schedule"
                    self._schedule(entry, key)
                elif task := self._existing.get(key):
                    self._compare(entry, task, parents)
                else:
                    self._create(entry, key, parents)
            except StorageError:
                raise
            except TaskyardError as error:
                raise self._plan.source.blame(error, entry.position, field) from None
        creating.store(self._tx, self._new)
        never = {
            parent.id
            for _, parents in self._new
            for parent in parents
            if parent.status == "archived" and not parent.finished
        }
        self._applied.warnings.extend(
            f"{each} was archived unfinished, so the tasks that wait for it will not start." for each in sorted(never)
        )
        return self._applied

    def _parent(self, name: str) -> Task:
        if task := self._applied.tasks.get(name) or self._outside.get(name):
            return task
        return self._outside.setdefault(name, self._board._find(self._tx, name))

    def _provenance(self, entry: Entry, key: str | None) -> dict[str, Any]:
        return self._board._provenance(self._tx, entry.draft) | {"idempotency_key": key}

    def _create(self, entry: Entry, key: str | None, parents: list[Task]) -> None:
        task = creating.build(self._tx, next(self._ids), entry.draft, parents, self._provenance(entry, key))
        self._new.append((task, parents))
        self._applied.tasks[entry.key] = task
        self._applied.created.append(entry.key)

    def _compare(self, entry: Entry, task: Task, parents: list[Task]) -> None:
        wanted = entry.draft._replace(columns=entry.draft.columns | self._board._adjusted(self._tx, entry.draft))
        fields = identity.task_differences(self._tx, wanted, task)
        if {parent.id for parent in parents} != self._links.get(task.id, set()):
            fields.append("parents")
        self._applied.tasks[entry.key] = task
        self._note(entry, fields)

    def _schedule(self, entry: Entry, key: str | None) -> None:
        self._board.permit("manage", "make schedules")
        wanted = recurring.build(self._tx, entry.draft, self._provenance(entry, key), entry.schedule, entry.timezone)
        if key and (existing := schedules.by_key(self._tx, key)):
            self._applied.schedules[entry.key] = existing
            self._note(entry, identity.schedule_differences(entry, wanted, existing))
        else:
            self._applied.schedules[entry.key] = recurring.store(self._tx, wanted)
            self._applied.created.append(entry.key)

    def _note(self, entry: Entry, differences: list[str]) -> None:
        if differences:
            self._applied.differing[entry.key] = differences
