"""Creating a whole graph at once."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, BinaryIO

from taskyard.board import moves
from taskyard.board.creating import Creating
from taskyard.model import limits, values
from taskyard.model.records import Comment
from taskyard.model.states import UNFINISHED
from taskyard.store import tasks
from taskyard.store.comments import COMMENTS
from taskyard.store.database import Tx

if TYPE_CHECKING:
    from taskyard.board.plans.checking import Plan
    from taskyard.board.plans.placing import Applied
    from taskyard.board.plans.sources import Source
    from taskyard.board.plans.swarms import Swarm, Worker

_DIFFERENCES_SHOWN = 10


class _RollBack(Exception):
    pass


class Planning(Creating):
    def apply(
        self,
        plan: Mapping[str, Any] | str | os.PathLike[str] | BinaryIO,
        dry_run: bool = False,
        *,
        name: str | None = None,
    ) -> "Applied":
        """Create all the tasks of a plan, or none. It is a mapping with `tasks`, or a YAML or JSON file.

        Tasks that the plan made before are left as they are, and the result says where it now differs from them.
        `name` stands in for the plan's own; under a new one, all its tasks are new.
        """
        from taskyard.board.plans import identity, placing, sources

        if isinstance(plan, str | os.PathLike):
            source = sources.from_path(plan)
        elif not isinstance(plan, Mapping) and hasattr(plan, "read"):
            source = sources.from_stream(plan, str(getattr(plan, "name", "The plan")))
        else:
            source = sources.Source(plan)
        checked = self._checked_plan(source, name)
        # A dry run does all the same work, so it meets every limit that the real one would.
        with suppress(_RollBack), self._write("contribute", "create tasks") as tx:
            keys = identity.idempotency_keys(tx, checked, self.actor)
            applied = placing.Placer(self, tx, checked, keys).place()
            if dry_run:
                raise _RollBack
        applied.warnings.extend(self._plan_warnings(applied))
        for key in applied.created if dry_run else ():
            made: dict[str, Any] = applied.tasks if key in applied.tasks else applied.schedules
            made[key] = made[key]._replace(id="")
        return applied

    def swarm(
        self,
        goal: str,
        workers: "Iterable[Worker | str]",
        *,
        verifier: str,
        synthesizer: str,
        tenant: str | None = None,
        priority: int = 0,
        created_by: str | None = None,
        idempotency_key: str | None = None,
    ) -> "Swarm":
        """Create workers (`profile:title[:skill,skill]`), a verifier that waits for them, and a synthesizer.

        Their root is done at once, and holds their shared notes. An `idempotency_key` that was used gives that swarm.
        """
        from taskyard.board.plans import swarms

        goal, team = values.required_text(goal, "goal").strip(), swarms.workers(workers)
        key = values.optional_label(idempotency_key, "idempotency_key", limits.KEY_CHARACTERS)
        common = {
            "tenant": values.optional_label(tenant, "tenant"),
            "priority": values.integer(priority, "priority"),
            "created_by": created_by,
        }
        with self._write("contribute", "create tasks") as tx:
            if key and (existing := tasks.by_keys(tx, [key]).get(key)):
                return swarms.under(tx, existing)
            (root,) = self._place_plan(tx, [swarms.root(goal) | common], key).tasks.values()
            members = [each | common for each in swarms.members(root.id, goal, team, verifier, synthesizer)]
            *worker_ids, verifier_id, synthesizer_id = (
                task.id for task in self._place_plan(tx, members).tasks.values()
            )
            swarm = swarms.Swarm(root.id, worker_ids, verifier_id, synthesizer_id)
            summary = "The swarm is laid out. Its members share notes as comments on this task."
            run_id = moves.hand_off(tx, root, self.actor, "completed", summary, values.to_json(swarm._asdict()))
            moves.finish(tx, root, run_id, summary, None)
            note = swarms.NOTE_PREFIX + values.to_json({"key": "topology", "value": swarm._asdict()})
            COMMENTS.insert(tx, [Comment(tx.next_id("comment"), root.id, root.created_by, False, tx.now, note)])
            tx.record(root.id, "commented", {"author": root.created_by, "len": len(note)})
            return swarm

    def missing_profiles(self, assignees: Iterable[str | None]) -> list[str]:
        """One warning for each of these names that has no profile."""
        return [
            f"{name} has no profile, so its tasks will not start. See `kanban profile create --help`."
            for name in dict.fromkeys(assignees)
            if name and not self.home.profiles.exists(name)
        ]

    def _checked_plan(self, source: "Source", name: str | None = None) -> "Plan":
        from taskyard.board.plans import checking

        return checking.check(source, name, lambda: self.permit("manage", "use body_file"))

    def _place_plan(self, tx: Tx, entries: list[dict[str, Any]], key: str | None = None) -> "Applied":
        """Create tasks that have no identity as a plan. The first gets `key`."""
        from taskyard.board.plans import placing, sources

        plan = self._checked_plan(sources.Source({"tasks": entries}))
        return placing.Placer(self, tx, plan, [key] + [None] * (len(entries) - 1)).place()

    def _plan_warnings(self, applied: "Applied") -> list[str]:
        from taskyard.board import recurring

        waiting = [task for task in applied.tasks.values() if task.status in UNFINISHED]
        recurs = [recurring.fields(each).get("assignee") for each in applied.schedules.values()]
        found = self.missing_profiles([*(task.assignee for task in waiting), *recurs])
        paths = dict.fromkeys(task.workspace_path for task in waiting)
        if absent := [path for path in paths if path and not os.path.isdir(path)]:
            more = f", nor do {len(absent) - 1:,} more. Each" if len(absent) > 1 else ". It"
            found.append(f"{absent[0]} does not exist yet{more} is made when its task starts.")
        for key, fields in list(applied.differing.items())[:_DIFFERENCES_SHOWN]:
            existing = applied.tasks.get(key) or applied.schedules[key]
            found.append(f"{key} exists as {existing.id} and differs from the plan in {', '.join(fields)}.")
        if applied.differing:
            found.append(
                f"{len(applied.differing):,} differing, left unchanged. Change a task with `kanban edit` or "
                "`kanban link`; to create it anew, give it a new key, or the whole plan a new name."
            )
        return found
