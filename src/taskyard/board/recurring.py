"""What a schedule is made of, and what happens when it falls due."""

import json
import os
import re
from typing import Any, NamedTuple

from taskyard.board import creating, drafts
from taskyard.board.drafts import Draft
from taskyard.model import values, views
from taskyard.model.errors import InvalidInput, NotFound, TaskyardError
from taskyard.model.records import JsonObject, Schedule, Task
from taskyard.model.states import UNFINISHED
from taskyard.store import schedules, tasks
from taskyard.store.database import Tx


class Firing(NamedTuple):
    """A schedule that is due, and what comes of it."""

    schedule: Schedule
    unfinished: Task | None  # its last task, if that makes it skip this turn
    created: Task | None = None
    problem: str | None = None  # why it was paused instead

    def as_json(self) -> JsonObject:
        return {
            "schedule_id": self.schedule.id,
            "due_at": views.seconds(self.schedule.next_due_ms),
            "task_id": self.created and self.created.id,
            "skipped_for": self.unfinished and self.unfinished.id,
            "error": self.problem,
        }


def build(tx: Tx, draft: Draft, provenance: dict[str, Any], when: object, timezone: object) -> Schedule:
    from taskyard.board import cron  # A dispatcher with no schedules needs no time zones.

    if draft.parents:
        raise InvalidInput("A recurring task cannot have parents. Let its worker apply a plan instead.")
    columns = draft.columns | provenance
    when, timezone = cron.expression(when), cron.zone_name(timezone)
    first = cron.next_after(when, timezone, max(tx.now, columns.pop("scheduled_ms", 0) - 1))
    if first is None:
        raise InvalidInput(f"The schedule {values.shown(when)} never falls due. Check its day and month.")
    while schedules.starting(tx, schedule_id := f"s_{os.urandom(4).hex()}"):
        pass
    author, key = columns.pop("created_by"), columns.pop("idempotency_key", None)
    task_json = values.to_json(_as_fields(columns, draft.triage))
    return Schedule(schedule_id, when, timezone, author, tx.now, False, first, None, key, task_json)


def _as_fields(columns: dict[str, Any], triage: bool) -> JsonObject:
    """The fields of `create` that give these columns, whatever the home directory or board default is by then."""
    found = {name: columns[column] for name, (column, _) in drafts.FIELDS.items() if columns.get(column)}
    if "workspace" in found:
        found["workspace"] = f"dir:{found['workspace']}"
    if "skills" in found:
        found["skills"] = json.loads(found["skills"])
    return found | ({"triage": True} if triage else {})


def store(tx: Tx, schedule: Schedule) -> Schedule:
    schedules.SCHEDULES.insert(tx, [schedule])
    record(tx, schedule, "schedule_created", cron=schedule.cron, timezone=schedule.timezone)
    return schedule


def fields(schedule: Schedule) -> JsonObject:
    """The title and fields of each task that it creates."""
    return dict(json.loads(schedule.task_json))


def as_json(schedule: Schedule) -> JsonObject:
    task = fields(schedule)
    return {
        "id": schedule.id,
        "title": task["title"],
        "cron": schedule.cron,
        "timezone": schedule.timezone,
        "paused": bool(schedule.paused),
        "next_due_at": None if schedule.paused else views.seconds(schedule.next_due_ms),
        "last_task_id": schedule.last_task_id,
        "created_by": schedule.created_by,
        "created_at": views.seconds(schedule.created_ms),
        "idempotency_key": schedule.idempotency_key,
        "task": task,
    }


def find(tx: Tx, schedule_id: str) -> Schedule:
    digits = values.label(schedule_id, "schedule id").lower().removeprefix("s_")
    matches = schedules.starting(tx, f"s_{digits}") if re.fullmatch("[0-9a-f]{1,8}", digits) else []
    if len(matches) > 1:
        could_be = ", ".join(each.id for each in matches)
        raise NotFound(f"{schedule_id} could be {could_be} or more. Type more of it.", code="ambiguous_id")
    if not matches:
        raise NotFound(f"There is no schedule {values.shown(schedule_id)}. `kanban schedules list` shows them.")
    return matches[0]


def record(tx: Tx, schedule: Schedule, kind: str, task_id: str | None = None, **details: object) -> None:
    tx.record(task_id, kind, {"schedule": schedule.id, **details})


def upcoming(tx: Tx, schedule: Schedule) -> int | None:
    """Its first due time after now. It never moves back, so a clock that was set back repeats nothing."""
    from taskyard.board import cron

    if schedule.next_due_ms is None or schedule.next_due_ms > tx.now:
        return schedule.next_due_ms
    return cron.next_after(schedule.cron, schedule.timezone, tx.now)


def due(tx: Tx) -> list[Firing]:
    found = schedules.due(tx)
    last = tasks.get_many(tx, [each.last_task_id for each in found if each.last_task_id])
    unfinished: dict[str | None, Task] = {task.id: task for task in last if task.status in UNFINISHED}
    return [Firing(each, unfinished.get(each.last_task_id)) for each in found]


def fire(tx: Tx, firing: Firing) -> Firing:
    """Create the task and move the due time past now, together. All missed times make this one turn."""
    schedule = firing.schedule
    try:
        draft, following = drafts.draft(fields(schedule)), upcoming(tx, schedule)
    except TaskyardError as error:  # Such as a zone that this host does not know. The board must carry on.
        schedules.update(tx, schedule, paused=True)
        record(tx, schedule, "schedule_paused", reason=str(error))
        return firing._replace(problem=str(error))
    if firing.unfinished:
        schedules.update(tx, schedule, next_due_ms=following)
        record(tx, schedule, "schedule_skipped", firing.unfinished.id, due_at=views.seconds(schedule.next_due_ms))
        return firing
    (task_id,) = creating.fresh_ids(tx, 1)
    task = creating.build(tx, task_id, draft, [], {"created_by": f"schedule:{schedule.id}"})
    creating.store(tx, [(task, [])])
    schedules.update(tx, schedule, next_due_ms=following, last_task_id=task.id)
    return firing._replace(created=task)
