"""Recurring schedules. Only a person makes or changes one, since no agent's budget covers its tasks."""

from typing import Unpack

from taskyard.board import drafts
from taskyard.board.creating import Creating
from taskyard.board.drafts import TaskFields
from taskyard.model.records import Schedule
from taskyard.store import schedules


class Scheduling(Creating):
    def create_schedule(
        self, title: str, cron: str, *, timezone: str | None = None, **fields: Unpack[TaskFields]
    ) -> Schedule:
        """Create this task at each time that `cron` names, in `timezone` or else this machine's zone.

        `scheduled_at` puts off the first time. If a schedule has this `idempotency_key`, it is given instead.
        """
        from taskyard.board import recurring

        draft = drafts.draft({"title": title, **fields})
        with self._write("manage", "make schedules") as tx:
            key = draft.columns.get("idempotency_key")
            if key and (existing := schedules.by_key(tx, key)):
                return existing
            return recurring.store(tx, recurring.build(tx, draft, self._provenance(tx, draft), cron, timezone))

    def schedules(self) -> list[Schedule]:
        """All of this board's schedules, oldest first."""
        with self._read() as tx:
            return schedules.everything(tx)

    def pause_schedule(self, schedule_id: str) -> Schedule:
        """Stop a schedule from creating tasks. One that it has created goes on."""
        return self._set_paused(schedule_id, True)

    def resume_schedule(self, schedule_id: str) -> Schedule:
        """Go on from the next due time. Those that fell in the pause are not made up."""
        return self._set_paused(schedule_id, False)

    def remove_schedule(self, schedule_id: str) -> Schedule:
        """End a schedule. Its tasks stay, and the event keeps what it said."""
        from taskyard.board import recurring

        with self._write("manage", "remove schedules") as tx:
            schedule = recurring.find(tx, schedule_id)
            schedules.delete(tx, schedule.id)
            said = {"cron": schedule.cron, "timezone": schedule.timezone, "task": recurring.fields(schedule)}
            tx.record(None, "schedule_removed", {"schedule": schedule.id, **said})
            return schedule

    def _set_paused(self, schedule_id: str, paused: bool) -> Schedule:
        from taskyard.board import recurring

        with self._write("manage", "pause or resume schedules") as tx:
            schedule = recurring.find(tx, schedule_id)
            if schedule.paused == paused:
                return schedule
            recurring.record(tx, schedule, "schedule_paused" if paused else "schedule_resumed")
            due = schedule.next_due_ms if paused else recurring.upcoming(tx, schedule)
            return schedules.update(tx, schedule, paused=paused, next_due_ms=due)
