"""The schema, as migrations. A released migration never changes; add another."""

import re

_INITIAL = """
CREATE TABLE board (
    version INTEGER NOT NULL,
    last_task INTEGER NOT NULL DEFAULT 0,
    last_run INTEGER NOT NULL DEFAULT 0,
    last_comment INTEGER NOT NULL DEFAULT 0,
    last_attachment INTEGER NOT NULL DEFAULT 0,
    last_event INTEGER NOT NULL DEFAULT 0,
    last_collected INTEGER NOT NULL DEFAULT 0
) STRICT;
INSERT INTO board (version) VALUES (0);

CREATE TABLE tasks (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    title TEXT NOT NULL,
    status TEXT NOT NULL,
    status_ms INTEGER NOT NULL,
    created_ms INTEGER NOT NULL,
    created_by TEXT NOT NULL,
    assignee TEXT,
    priority INTEGER NOT NULL,
    tenant TEXT,
    idempotency_key TEXT,
    open_parents INTEGER NOT NULL CHECK (open_parents >= 0),
    current_run_id INTEGER,
    started_ms INTEGER,
    completed_ms INTEGER,
    scheduled_ms INTEGER,
    workspace_kind TEXT NOT NULL,
    workspace_path TEXT,
    shared INTEGER NOT NULL,
    needs_cleanup INTEGER NOT NULL,
    skills_json TEXT,
    max_runtime_seconds INTEGER,
    max_retries INTEGER,
    consecutive_failures INTEGER NOT NULL,
    retry_ms INTEGER,
    run_count INTEGER NOT NULL,
    max_runs INTEGER,
    skip_noted INTEGER NOT NULL,
    block_kind TEXT,
    block_recurrences INTEGER NOT NULL,
    in_review INTEGER NOT NULL,
    implementer TEXT,
    reviewer TEXT,
    review_rounds INTEGER NOT NULL,
    max_review_rounds INTEGER,
    origin_id TEXT,
    family_id TEXT,
    depth INTEGER NOT NULL,
    family_runs INTEGER NOT NULL,
    max_family_runs INTEGER,
    max_tokens INTEGER,
    max_cost_micro INTEGER,
    run_budget INTEGER,
    block_reason TEXT,
    model TEXT,
    fresh INTEGER NOT NULL,
    result TEXT,
    body TEXT,
    CONSTRAINT known_status CHECK (
        status = 'ready' OR status = 'running' OR status = 'done' OR status = 'todo'
        OR status = 'blocked' OR status = 'review' OR status = 'triage' OR status = 'archived'
    ),
    CONSTRAINT running_has_a_run CHECK ((status = 'running') = (current_run_id IS NOT NULL)),
    CONSTRAINT ready_waits_for_nothing CHECK (status <> 'ready' OR (open_parents = 0 AND scheduled_ms IS NULL)),
    CONSTRAINT done_has_finished CHECK (status = 'archived' OR (status = 'done') = (completed_ms IS NOT NULL)),
    CONSTRAINT no_self_review CHECK (in_review = 0 OR assignee <> implementer)
) STRICT;
CREATE UNIQUE INDEX tasks_by_key ON tasks (idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX tasks_in_order ON tasks (priority DESC, seq);
CREATE INDEX tasks_queued ON tasks (status, assignee, priority DESC, seq);
CREATE INDEX tasks_ready ON tasks (status, assignee, skip_noted, status_ms) WHERE status = 'ready';
CREATE INDEX tasks_by_tenant ON tasks (tenant) WHERE tenant IS NOT NULL;
CREATE INDEX tasks_by_origin ON tasks (origin_id) WHERE origin_id IS NOT NULL;
CREATE INDEX tasks_scheduled ON tasks (scheduled_ms) WHERE scheduled_ms IS NOT NULL;
CREATE INDEX tasks_backing_off ON tasks (retry_ms) WHERE retry_ms IS NOT NULL;
CREATE INDEX tasks_abandoned ON tasks (status, completed_ms) WHERE status = 'archived' AND completed_ms IS NULL;
CREATE INDEX tasks_to_clean ON tasks (seq) WHERE needs_cleanup = 1;

CREATE TABLE task_counts (
    status TEXT NOT NULL,
    assignee TEXT NOT NULL,
    tasks INTEGER NOT NULL,
    PRIMARY KEY (status, assignee)
) STRICT, WITHOUT ROWID;

CREATE TABLE links (
    parent_id TEXT NOT NULL REFERENCES tasks (id),
    child_id TEXT NOT NULL REFERENCES tasks (id),
    PRIMARY KEY (parent_id, child_id),
    CHECK (parent_id <> child_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX links_by_child ON links (child_id, parent_id);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    task_id TEXT NOT NULL REFERENCES tasks (id),
    profile TEXT,
    started_ms INTEGER NOT NULL,
    ended_ms INTEGER,
    outcome TEXT,
    active INTEGER NOT NULL,
    claim_lock TEXT,
    lane TEXT,
    reviewing INTEGER NOT NULL,
    directory TEXT,
    shared INTEGER NOT NULL,
    max_runtime_seconds INTEGER,
    lease_seconds INTEGER,
    lease_renewed INTEGER,
    heartbeat_ms INTEGER,
    worker_pid INTEGER,
    exit_code INTEGER,
    created_count INTEGER NOT NULL,
    seen_comment INTEGER NOT NULL DEFAULT 0,
    model TEXT,
    session TEXT,
    input_tokens INTEGER,
    output_tokens INTEGER,
    cached_tokens INTEGER,
    cost_micro INTEGER,
    over_budget INTEGER NOT NULL,
    fallback_for TEXT,
    resets_ms INTEGER,
    error TEXT,
    summary TEXT,
    metadata_json TEXT,
    CONSTRAINT ended_has_an_outcome CHECK ((ended_ms IS NULL) = (outcome IS NULL)),
    CONSTRAINT open_is_active CHECK (ended_ms IS NOT NULL OR active = 1)
) STRICT;
CREATE INDEX runs_by_task ON runs (task_id, id);
CREATE UNIQUE INDEX one_worker_per_task ON runs (task_id) WHERE active = 1;

CREATE TABLE comments (
    id INTEGER PRIMARY KEY,
    task_id TEXT NOT NULL REFERENCES tasks (id),
    author TEXT NOT NULL,
    by_person INTEGER NOT NULL,
    created_ms INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX comments_by_task ON comments (task_id, id, by_person);

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    task_id TEXT REFERENCES tasks (id),
    run_id INTEGER,
    kind TEXT NOT NULL,
    created_ms INTEGER NOT NULL,
    payload_json TEXT
) STRICT;
CREATE INDEX events_by_task ON events (task_id, id);

CREATE TABLE attachments (
    id INTEGER PRIMARY KEY,
    task_id TEXT NOT NULL REFERENCES tasks (id),
    filename TEXT NOT NULL,
    content_type TEXT,
    size INTEGER NOT NULL,
    uploaded_by TEXT NOT NULL,
    created_ms INTEGER NOT NULL,
    UNIQUE (task_id, filename)
) STRICT;

CREATE TABLE schedules (
    id TEXT PRIMARY KEY,
    cron TEXT NOT NULL,
    timezone TEXT NOT NULL,
    created_by TEXT NOT NULL,
    created_ms INTEGER NOT NULL,
    paused INTEGER NOT NULL,
    next_due_ms INTEGER,
    last_task_id TEXT REFERENCES tasks (id),
    idempotency_key TEXT UNIQUE,
    task_json TEXT NOT NULL
) STRICT;
CREATE INDEX schedules_due ON schedules (next_due_ms) WHERE paused = 0;

CREATE TABLE pauses (
    profile TEXT PRIMARY KEY,
    reason TEXT NOT NULL,
    since_ms INTEGER NOT NULL,
    until_ms INTEGER
) STRICT, WITHOUT ROWID;

CREATE TABLE budgets (
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    max_tokens INTEGER CHECK (max_tokens > 0),
    max_cost_micro INTEGER CHECK (max_cost_micro > 0),
    max_runs INTEGER CHECK (max_runs > 0),
    PRIMARY KEY (scope, name),
    CONSTRAINT daily_scope CHECK (scope <> 'task' AND (scope = 'board') = (name = ''))
) STRICT, WITHOUT ROWID;

CREATE TABLE tallies (
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    slot_ms INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    cost_micro INTEGER,
    runs INTEGER NOT NULL,
    PRIMARY KEY (scope, name, slot_ms)
) STRICT, WITHOUT ROWID;

CREATE TABLE budget_alerts (
    subject TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;
"""

MIGRATIONS = [_INITIAL]


def for_postgres(script: str) -> str:
    """A migration with SQLite's meanings kept: integers have 64 bits, and text sorts by its bytes."""
    script = re.sub(r"\) STRICT(, WITHOUT ROWID)?", ")", script)
    return re.sub(r"\bTEXT\b", 'TEXT COLLATE "C"', re.sub(r"\bINTEGER\b", "BIGINT", script))
