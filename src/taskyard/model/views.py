"""The JSON form of each record, the same on every interface. `_at` is Unix time in whole seconds."""

from taskyard.model.errors import TaskyardError
from taskyard.model.records import Amounts, Attachment, Comment, Event, JsonObject, Run, Task, Usage


def seconds(milliseconds: int | None) -> int | None:
    return None if milliseconds is None else milliseconds // 1000


def dollars(micro: int | None) -> float | None:
    return None if micro is None else micro / 1_000_000


def amounts(record: Amounts) -> JsonObject:
    return {"tokens": record.tokens, "cost_usd": dollars(record.cost), "runs": record.runs}


def task(record: Task, workspace_path: str | None) -> JsonObject:
    blocked = record.status == "blocked"
    return {
        "id": record.id,
        "title": record.title,
        "body": record.body,
        "assignee": record.assignee,
        "status": record.status,
        "priority": record.priority,
        "tenant": record.tenant,
        "workspace_kind": record.workspace_kind,
        "workspace_path": workspace_path,
        "model_override": record.model,
        "shared": bool(record.shared),
        "created_by": record.created_by,
        "created_at": seconds(record.created_ms),
        "started_at": seconds(record.started_ms),
        "completed_at": seconds(record.completed_ms),
        "scheduled_at": seconds(record.scheduled_ms),
        "result": record.result,
        "skills": record.skills,
        "max_retries": record.max_retries,
        "max_runtime_seconds": record.max_runtime_seconds,
        "max_runs": record.max_runs,
        "max_tokens": record.max_tokens,
        "max_cost_usd": dollars(record.max_cost_micro),
        "max_family_runs": record.run_budget,
        "idempotency_key": record.idempotency_key,
        "current_run_id": record.current_run_id,
        "consecutive_failures": record.consecutive_failures,
        "block_kind": record.block_kind if blocked else None,
        "block_reason": record.block_reason if blocked else None,
        "implementer": record.implementer,
        "reviewer": record.reviewer,
        "review_rounds": record.review_rounds,
        "max_review_rounds": record.max_review_rounds,
        # Scripts written for Hermes Kanban read these keys.
        "branch_name": None,
        "project_id": None,
        "session_id": None,
        "workflow_template_id": None,
        "current_step_key": None,
    }


def run(record: Run) -> JsonObject:
    claimed_and_completed = record.outcome == "completed" and record.claim_lock is not None
    return {
        "id": record.id,
        "profile": record.profile,
        "step_key": None,
        "status": "done" if claimed_and_completed else record.outcome or "running",
        "outcome": record.outcome,
        "summary": record.summary,
        "error": record.error,
        "metadata": record.metadata,
        "worker_pid": record.worker_pid if record.active else None,
        "exit_code": record.exit_code,
        "lane": record.lane,
        "model": record.model,
        "session_id": record.session,
        "usage": record.usage and usage(record.usage),
        "fallback_for": record.fallback_for,
        "started_at": seconds(record.started_ms),
        "ended_at": seconds(record.ended_ms),
        "last_heartbeat_at": seconds(record.heartbeat_ms),
        "elapsed_ms": None if record.ended_ms is None else max(0, record.ended_ms - record.started_ms),
    }


def usage(record: Usage) -> JsonObject:
    return {
        "input_tokens": record.input_tokens,
        "output_tokens": record.output_tokens,
        "cached_tokens": record.cached_tokens,
        "cost_usd": dollars(record.cost_micro),
    }


def comment(record: Comment) -> JsonObject:
    return {"id": record.id, "author": record.author, "body": record.body, "created_at": seconds(record.created_ms)}


def event(record: Event) -> JsonObject:
    return {
        "id": record.id,
        "task_id": record.task_id,
        "kind": record.kind,
        "payload": record.payload,
        "run_id": record.run_id,
        "created_at": seconds(record.created_ms),
    }


def attachment(record: Attachment, stored_path: str) -> JsonObject:
    return {
        "id": record.id,
        "filename": record.filename,
        "content_type": record.content_type,
        "size": record.size,
        "uploaded_by": record.uploaded_by,
        "stored_path": stored_path,
        "created_at": seconds(record.created_ms),
    }


def error(raised: TaskyardError) -> JsonObject:
    return {"error": {"code": raised.code, "message": str(raised)}}
