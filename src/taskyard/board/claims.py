"""Taking a task, and keeping hold of it."""

import os
from typing import Any, NamedTuple

from taskyard.board import budgets, moves
from taskyard.board.session import Session
from taskyard.config import files
from taskyard.host import rundir
from taskyard.model import values
from taskyard.model.actors import Actor
from taskyard.model.errors import Refused
from taskyard.model.records import Run, Task
from taskyard.store import runs
from taskyard.store.database import Tx

DEFAULT_LEASE_SECONDS = 900


class Claim(NamedTuple):
    task: Task
    run: Run

    @property
    def actor(self) -> Actor:
        """For `Board.acting_as`: its writes are refused once this run has been replaced."""
        return Actor("run", self.run.profile or "worker", self.task.id, self.run.id, self.run.claim_lock)


class Claiming(Session):
    def claim(self, task_id: str, *, ttl: int | str = DEFAULT_LEASE_SECONDS) -> Claim:
        """Take a ready task to do by hand. Without a heartbeat for `ttl`, it goes back to the queue."""
        lease = values.positive_duration(ttl, "ttl")
        while True:
            with files.lock(self.home.claims_lock), self._write("manage", "claim tasks") as tx:
                task = self._find(tx, task_id)
                moves.require(task, "claim", "ready", "review")
                admission = self._admission(tx)
                over = budgets.over(tx, task)
                reason = next((each.reason for each in over if each.spent), None) or admission.for_claim(task)
                if reason is None:
                    if over or admission.day:  # Where no budget asks, a claim by hand is not worth a tally's write.
                        task = budgets.spend(tx, task)
                    return start_run(tx, task, lease_seconds=lease, lease_renewed=tx.steady())
            if not self._release_exited(admission.here):
                raise Refused(f"Cannot claim {task.id}. {reason.message}", code=reason.code)

    def heartbeat(self, task_id: str | None = None, *, note: str | None = None) -> Task:
        """Show that a run is alive: this renews a claim by hand, and keeps a silent worker from going stale."""
        with self._write("work", "send heartbeats") as tx:
            task = self._find_own(tx, task_id)
            moves.require(task, "send a heartbeat for", "running")
            run = moves.open_run(tx, task)
            assert run is not None
            runs.update(tx, run, heartbeat_ms=tx.now, lease_renewed=run.lease_seconds and tx.steady())
            note = self._note(note, "note")
            tx.record(task.id, "heartbeat", {"note": note} if note else None, run.id)
        self._tell_keeper(run, rundir.BEAT)
        return task

    def _release_exited(self, active: list[Run]) -> bool:
        """Free the slots of ended runs whose processes are gone, since no dispatcher may be there to do it."""
        exited = [run for run in active if run.outcome and "ended" in self.dir.run_dir(run).facts()]
        if exited:
            with self._write("manage", "claim tasks") as tx:
                for run in exited:
                    runs.update(tx, run, active=False)
        return bool(exited)


def start_run(tx: Tx, task: Task, *, profile: str | None = None, **fields: Any) -> Claim:
    """`profile` does the work, if that is not the task's assignee."""
    fallback_for = None if profile in (None, task.assignee) else task.assignee
    lock = f"{os.uname().nodename}:{os.getpid()}:{os.urandom(12).hex()}"
    run = Run(
        tx.next_id("run"),
        task.id,
        profile or task.assignee,
        tx.now,
        fallback_for=fallback_for,
        active=True,
        claim_lock=lock,
        reviewing=task.in_review,
        directory=task.workspace_path,
        shared=task.shared,
        seen_comment=tx.last["comment"],
        **fields,
    )
    runs.insert(tx, run)
    if fallback_for:
        reason = f"{profile} stands in for {fallback_for}, which is rate limited."
        tx.record(task.id, "fallback", {"from": fallback_for, "to": profile, "reason": reason}, run.id)
    expires = tx.now // 1000 + (run.lease_seconds or run.max_runtime_seconds or 0)
    payload = {"lock": lock, "expires": expires, "run_id": run.id, "source_status": task.status}
    running = moves.move(
        tx,
        task,
        "running",
        "claimed",
        payload,
        run.id,
        current_run_id=run.id,
        started_ms=task.started_ms or tx.now,
        run_count=task.run_count + 1,
        fresh=False,
    )
    return Claim(running, run)


def lease_left(tx: Tx, run: Run) -> float | None:
    """Seconds until a claim by hand expires. None for a run with a keeper, which needs no lease."""
    if run.lease_seconds is None or run.lease_renewed is None:
        return None
    age = (tx.steady() - run.lease_renewed) / 1000
    return run.lease_seconds - age if age >= 0 else 0  # The steady clock goes back only when the host restarts.
