"""The words for a task's and a run's state, and the moves between them."""

from typing import Literal

Status = Literal["triage", "todo", "ready", "running", "review", "blocked", "done", "archived"]

LEGAL_MOVES: dict[Status, frozenset[Status]] = {
    "triage": frozenset({"todo", "ready", "archived"}),
    "todo": frozenset({"ready", "review", "blocked", "archived"}),
    "ready": frozenset({"todo", "running", "review", "blocked", "done", "archived"}),
    "running": frozenset({"todo", "ready", "review", "blocked", "done", "archived"}),
    "review": frozenset({"todo", "ready", "running", "blocked", "done", "archived"}),
    "blocked": frozenset({"todo", "ready", "review", "done", "archived"}),
    "done": frozenset({"archived"}),
    "archived": frozenset(),
}
STATUSES = tuple(LEGAL_MOVES)
QUEUED: tuple[Status, ...] = ("ready", "review")
UNFINISHED: tuple[Status, ...] = ("triage", "todo", "ready", "running", "review", "blocked")

Outcome = Literal[
    "completed",
    "blocked",
    "review_requested",
    "changes_requested",
    "crashed",
    "spawn_failed",
    "timed_out",
    "protocol_violation",
    "rate_limited",
    "respawn_guarded",
    "stale",
    "reclaimed",
]
FAILURES: tuple[Outcome, ...] = ("crashed", "spawn_failed", "timed_out")

# Only a person lifts a `hold`. `gave_up` is the tripped breaker; the board alone sets it.
BlockKind = Literal["needs_input", "dependency", "capability", "transient", "hold", "gave_up"]
REQUESTABLE_BLOCKS: tuple[BlockKind, ...] = ("needs_input", "dependency", "capability", "transient", "hold")

WorkspaceKind = Literal["scratch", "dir"]

EVENT_KINDS = (
    "created",
    "promoted",
    "promoted_manual",
    "claimed",
    "spawned",
    "heartbeat",
    "completed",
    "blocked",
    "unblocked",
    "dependency_wait",
    "block_loop_detected",
    "archived",
    "assigned",
    "edited",
    "reprioritized",
    "status",
    "linked",
    "unlinked",
    "commented",
    "attached",
    "attachment_removed",
    "review_requested",
    "changes_requested",
    "review_reopened",
    "crashed",
    "spawn_failed",
    "timed_out",
    "protocol_violation",
    "rate_limited",
    "respawn_guarded",
    "stale",
    "reclaimed",
    "gave_up",
    "terminal_worker_reaped",
    "steered",
    "permission_denied",
    "budget_spent",
    "fallback",
    "skipped_nonspawnable",
    "tip_scratch_workspace",
    "schedule_created",
    "schedule_paused",
    "schedule_resumed",
    "schedule_removed",
    "schedule_skipped",
    "paused",
    "resumed",
)
