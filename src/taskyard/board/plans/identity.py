"""Which things on the board a plan has made before, and how the plan now differs from them.

A task is known by its idempotency key: its own, or one made of the plan's name and its key. A plan with no name
is recognised by what it says, since its path and its bytes change when it is moved or saved again.
"""

import json
from collections import Counter
from collections.abc import Mapping
from hashlib import sha256
from typing import NamedTuple

from taskyard.board import drafts, recurring
from taskyard.board.drafts import Draft
from taskyard.board.plans.checking import Entry, Plan
from taskyard.model import values
from taskyard.model.actors import Actor
from taskyard.model.records import Schedule, Task
from taskyard.store import events, plans
from taskyard.store.database import Tx

# These stay as they were created until a person edits them.
_LASTING = ("title", "body", "tenant", "priority", "workspace", "shared", "max_runtime", "max_retries", "skills")


class _Gist(NamedTuple):
    title: str
    tenant: str | None
    directory: str | None

    def is_like(self, other: "_Gist") -> bool:
        """The same title for another tenant, or in another directory, is other work."""
        return all(mine == theirs or not mine or not theirs for mine, theirs in zip(self, other, strict=True))


def idempotency_keys(tx: Tx, plan: Plan, actor: Actor) -> list[str]:
    """One for each entry. A nameless plan from a run belongs to its task, so only a retry repeats it."""
    given = [entry.draft.columns.get("idempotency_key") for entry in plan.entries]
    keys = [actor.scrub(entry.key) for entry in plan.entries]  # A key may be a title, and so hold a secret.
    if plan.name is not None:
        before, after = f"plan:{plan.name.replace('%', '%25').replace(':', '%3A')}:", ""
    else:
        stem = f"plan/{actor.task_id or ''}"
        gists = {
            key: _Gist(actor.scrub(columns["title"]), columns.get("tenant"), columns.get("workspace_path"))
            for key, columns in zip(keys, (entry.draft.columns for entry in plan.entries), strict=True)
            if not columns.get("idempotency_key")
        }
        fingerprint = sha256(values.to_json(sorted(gists.items())).encode()).hexdigest()[:12]
        before, after = f"{stem}:", f":{_earlier_plan(tx, stem, gists, fingerprint) or fingerprint}"
    return [own or f"{before}{key}{after}" for key, own in zip(keys, given, strict=True)]


def _earlier_plan(tx: Tx, stem: str, gists: Mapping[str, _Gist], fingerprint: str) -> str | None:
    """The fingerprint of the nameless plan that this is a version of.

    This one has more than half of that one's keys, or no other keys; and at least half of the tasks under the
    keys that they share are alike.
    """
    stems = [f"{stem}:{key}" for key in gists]
    found = {stored: _Gist(*gist) for stored, *gist in plans.tasks_under(tx, stems)}
    for stored, task_json in plans.schedules_under(tx, stems):
        task = json.loads(task_json)
        found[stored] = _Gist(task["title"], task.get("tenant"), task.get("workspace", "").removeprefix("dir:"))
    shared, alike = Counter[str](), Counter[str]()
    for stored, gist in found.items():
        key, _, earlier = stored[len(stem) + 1 :].rpartition(":")
        if key in gists:
            shared[earlier] += 1
            alike[earlier] += gists[key].is_like(gist)
    if fingerprint in shared:
        return fingerprint
    likely = [each for each in shared if 2 * alike[each] >= shared[each]]
    sizes = None
    for earlier in sorted(likely, key=lambda each: (-alike[each], -shared[each], each)):
        if shared[earlier] == len(gists):
            return earlier
        sizes = sizes or Counter(key.rpartition(":")[2] for key in plans.keys_under(tx, stem))
        if 2 * shared[earlier] > sizes[earlier]:
            return earlier
    return None


def task_differences(tx: Tx, wanted: Draft, task: Task) -> list[str]:
    """The fields in which a task is not as planned, leaving out what changes in the ordinary course of work."""
    columns, defaults = wanted.columns, Task._field_defaults
    found = [
        name
        for name in _LASTING
        if columns.get(column := drafts.FIELDS[name][0], defaults.get(column)) != getattr(task, column)
    ]
    if (assignee := columns.get("assignee")) and assignee not in (task.assignee, task.implementer):
        found.append("assignee")
    if (reviewer := columns.get("reviewer")) != task.reviewer and (reviewer or not task.run_count):
        found.append("reviewer")
    if columns.get("max_runs") != task.max_runs and not (
        task.run_count and (task.max_runs or 0) > columns.get("max_runs", 0)
    ):
        found.append("max_runs")  # Lifting a hold raises it.
    if (moment := columns.get("scheduled_ms", 0)) != task.scheduled_ms and (task.scheduled_ms or moment > tx.now):
        found.append("scheduled_at")
    return found + _start_differences(tx, wanted, task)


def _start_differences(tx: Tx, wanted: Draft, task: Task) -> list[str]:
    """A hold and triage are meant to end, so they are compared with how the task began."""
    hold = wanted.columns.get("block_reason")
    if wanted.triage == (task.status == "triage") and hold == (task.block_reason if task.status == "blocked" else None):
        return []
    first = events.after(tx, 0, 2, task_id=task.id, kinds=(), assignee=None, tenant=None)
    if not first or first[0].kind != "created":  # Its history was collected.
        return []
    began = (first[0].payload or {}).get("status")
    held = (first[-1].payload or {}).get("reason") if began == "blocked" else None
    return [
        name for name, same in (("hold", hold == held), ("triage", wanted.triage == (began == "triage"))) if not same
    ]


def schedule_differences(entry: Entry, wanted: Schedule, schedule: Schedule) -> list[str]:
    new, old = (
        {"schedule": each.cron, "timezone": entry.timezone and each.timezone, **recurring.fields(each)}
        for each in (wanted, schedule)
    )
    return [name for name in new | old if new.get(name) != old.get(name)]
