"""What follows when a worker's process ends while its run is still open."""

from collections.abc import Sequence

from taskyard.board import moves, pausing, review
from taskyard.config.settings import Settings
from taskyard.model import values
from taskyard.model.records import Ending, JsonObject, Pause, Run, Task
from taskyard.model.states import FAILURES
from taskyard.store.database import Tx

_LONGEST_BACK_OFF_SECONDS = 300


def apply(tx: Tx, task: Task, run: Run, ending: Ending, settings: Settings, sharing: Sequence[str] = ()) -> Task:
    """`sharing` are the other profiles on the run's quota."""
    if ending.outcome == "completed" and review.is_due(task) and not task.open_parents:
        moves.end_run(tx, run, "review_requested", summary=ending.summary)
        return review.submit(tx, task, run.id, ending.summary, task.reviewer)
    moves.end_run(tx, run, ending.outcome, summary=ending.summary, error=ending.error)
    payload = {"pid": run.worker_pid, "claimer": run.claim_lock, "exit_code": ending.exit_code, "error": ending.error}
    payload |= ending.details or {}

    if ending.outcome == "completed":
        if task.open_parents:  # It linked its own task, so it is not done before those parents are.
            waiting = {"reason": "The worker exited with a parent unfinished.", "kind": "dependency"}
            return moves.move(tx, task, "todo", "dependency_wait", waiting, run.id)
        return moves.finish(tx, task, run.id, ending.summary, None)
    if ending.outcome == "protocol_violation":
        return _give_up(tx, task, run, ending, payload, 1, "protocol_violation")
    if ending.outcome in FAILURES:
        return _fail(tx, task, run, ending, payload, settings)

    if ending.outcome == "rate_limited":
        resets = ending.resets_ms or run.resets_ms or 0
        until = resets if resets > tx.now else tx.now + settings.rate_limit_cooldown_seconds * 1000
        pausing.pause(tx, Pause(run.profile or "", "it met a rate limit", tx.now, until), sharing)
    elif ending.outcome == "respawn_guarded":
        pausing.pause(tx, Pause(run.profile or "", values.first_line(ending.error).rstrip("."), tx.now, None))
    return moves.move(tx, task, moves.waiting_status(task), ending.outcome, payload, run.id)


def _fail(tx: Tx, task: Task, run: Run, ending: Ending, payload: JsonObject, settings: Settings) -> Task:
    failures = task.consecutive_failures + 1
    payload["failures"] = failures
    limit, source = (task.max_retries, "task") if task.max_retries else (settings.failure_limit, "dispatcher")
    if failures >= limit:
        return _give_up(tx, task, run, ending, payload, limit, source)
    retry_ms = tx.now + 1000 * min(2 ** (failures - 1), _LONGEST_BACK_OFF_SECONDS)
    status = moves.waiting_status(task)
    return moves.move(
        tx, task, status, ending.outcome, payload, run.id, consecutive_failures=failures, retry_ms=retry_ms
    )


def _give_up(tx: Tx, task: Task, run: Run, ending: Ending, payload: JsonObject, limit: int, source: str) -> Task:
    tx.record(task.id, ending.outcome, payload, run.id)
    failures, error = task.consecutive_failures + 1, ending.error or ending.outcome
    verdict = {
        "failures": failures,
        "effective_limit": limit,
        "limit_source": source,
        "error": error,
        "trigger_outcome": ending.outcome,
    }
    return moves.hold_up(tx, task, "gave_up", error, "gave_up", verdict, run.id, consecutive_failures=failures)
