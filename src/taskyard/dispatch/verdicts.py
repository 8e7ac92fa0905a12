"""Turning a keeper's final notes into the way that its run ended."""

from collections.abc import Mapping
from contextlib import suppress

from taskyard import lanes
from taskyard.board import Board
from taskyard.dispatch import briefing
from taskyard.lanes.base import Exit, ProgramLane, last_output, ordinary_ending, quoting
from taskyard.model import values, views
from taskyard.model.errors import TaskyardError
from taskyard.model.records import Ending, Run


def ending(board: Board, run: Run, facts: Mapping[str, str]) -> Ending:
    if "error" in facts:
        return Ending("spawn_failed", f"The worker could not start. {facts['error']}")
    if facts["stop"] == "lost":
        error = "The run's keeper was killed, or the host restarted."
        return Ending("reclaimed", error, details={"stale_lock": run.claim_lock, "reason": "keeper_lost"})
    exit_code = int(facts["exit"])
    if run.outcome is not None:  # It was ended before the worker exited, so how that went does not matter.
        return Ending(run.outcome, exit_code=exit_code)
    return _of_open_run(board, run, facts, exit_code)._replace(exit_code=exit_code)


def keeper_failed(board: Board, run: Run) -> Ending:
    return Ending("spawn_failed", quoting("The run's keeper could not start.", last_output(board.dir.log(run))))


def _of_open_run(board: Board, run: Run, facts: Mapping[str, str], exit_code: int) -> Ending:
    details: dict[str, object] = {"elapsed_seconds": int(facts["elapsed"]), "sigkill": facts["killed"] == "1"}
    match facts["stop"]:
        case "exited":
            exited = Exit(exit_code, board.dir.log(run), completes=facts["finish"] == "exit-code")
            return briefing.ending(board.dir.run_dir(run), exited) or _without_a_verdict(run, exited)
        case "timeout":
            limit = run.max_runtime_seconds or 0
            error = f"The run was stopped at its max_runtime of {values.spell_duration(limit)}."
            return Ending("timed_out", error, details=details | {"limit_seconds": limit})
        case "stale":
            silent = int(facts["silent"])
            details |= {
                "last_heartbeat_at": views.seconds(run.heartbeat_ms),
                "heartbeat_age_seconds": silent,
                "timeout_seconds": board.home.settings.dispatch_stale_timeout_seconds,
                "terminated": True,
            }
            return Ending(
                "stale", f"The run was stopped after {values.spell_duration(silent)} of silence.", details=details
            )
    details |= {"stale_lock": run.claim_lock, "reason": "keeper_stopped"}
    return Ending("reclaimed", "The run's keeper was told to stop, as at a shutdown.", details=details)


def _without_a_verdict(run: Run, exited: Exit) -> Ending:
    with suppress(TaskyardError):  # Its package may have been removed since the run began.
        if isinstance(lane := lanes.get(run.lane or ""), ProgramLane):
            return lane.ending(exited)
    return ordinary_ending(exited._replace(completes=False), last_output(exited.log))
