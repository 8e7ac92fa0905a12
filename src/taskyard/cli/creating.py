"""Verbs that add tasks and shape the graph."""

from argparse import Namespace

from taskyard.board.drafts import AWAITS_APPROVAL, TaskFields
from taskyard.cli import inputs
from taskyard.cli.verbs import TASK, Call, arg, flag, verb
from taskyard.model.errors import InvalidInput

_PARENT = arg("parent_id", metavar="PARENT", help="the task that goes first")
_CHILD = arg("child_id", metavar="CHILD", help="the task that waits for it")


@verb(
    arg("title", metavar="TITLE", help="what is to be done, in a line"),
    arg("--body", metavar="TEXT", help="the goal in full, and how to tell that it is met; - reads standard input"),
    arg("--body-file", metavar="FILE", help="read the body from a file; - reads standard input"),
    arg("--assignee", metavar="PROFILE", help="who does it"),
    arg("--parent", metavar="ID", action="append", default=[], help="wait for this task; may be repeated"),
    arg("--workspace", metavar="KIND", help="scratch (the default), or dir:PATH with an absolute path"),
    flag("--shared", "run beside other shared tasks in the same dir: workspace"),
    arg("--priority", metavar="N", default=0, help="higher goes first (default 0)"),
    arg("--tenant", metavar="NAME", help="a namespace within the board"),
    arg("--idempotency-key", metavar="KEY", help="a second create with this key gives the first task"),
    arg("--max-runtime", metavar="TIME", help="stop a run after this long, such as 90, 30m or 1h30m"),
    arg("--max-retries", metavar="N", help="block it at this many failures in a row; 1 means no retry"),
    arg("--max-runs", metavar="N", help="hold it after this many runs of any kind"),
    arg("--max-tokens", metavar="N", help="a budget for it and all that it creates, such as 500k or 2M"),
    arg("--max-cost", metavar="USD", help="the same in US dollars of reported cost, such as 1.50"),
    arg("--max-family-runs", metavar="N", help="the same in runs"),
    arg("--skill", metavar="NAME", action="append", default=[], help="tell the worker to use this skill"),
    arg("--model", metavar="MODEL", help="in place of its profile's model"),
    arg("--reviewer", metavar="PROFILE", help="who reviews it, if its worker asks for review"),
    arg("--scheduled-at", metavar="TIME", help="do not start before this time, such as 2030-06-01T09:00"),
    arg("--schedule", metavar="CRON", help="create it again and again, such as '0 9 * * 1-5' or @daily"),
    arg("--timezone", metavar="ZONE", help="the zone of --schedule, such as Europe/Paris; by default this machine's"),
    arg("--hold", metavar="REASON", help="keep it blocked until a person releases it"),
    arg("--initial-status", choices=("blocked", "running"), help="blocked is the same as --hold"),
    flag("--triage", "park it as a rough idea"),
    arg("--created-by", metavar="NAME", help="who to record as its author"),
    examples="""
        kanban create "Fix the failing test" --assignee claude --workspace "dir:$PWD"
        kanban create "Write the report" --assignee writer --parent t_1a2b3c4d --body-file brief.md
        git diff | kanban create "Review this change" --assignee claude --body -
        kanban create "Daily brief" --assignee analyst --workspace dir:~/notes --schedule "0 9 * * 1-5"
    """,
)
def create(call: Call, options: Namespace) -> None:
    """Add a task, or with --schedule a recurring one."""
    if options.schedule is not None:
        from taskyard.cli import schedules

        made = call.board.create_schedule(
            options.title, options.schedule, timezone=options.timezone, **_fields(options)
        )
        schedules.report_created(call, made)
        return
    if options.timezone is not None:
        raise InvalidInput(
            "--timezone goes with --schedule. For --scheduled-at, add an offset: 2030-06-01T09:00+08:00."
        )
    task = call.board.create(options.title, **_fields(options))
    text = f"Created {task.id}  ({task.status}, assignee={task.assignee or '-'})"
    warnings = call.board.creation_warnings(task) + call.board.budget_warnings(task)
    call.report(task, text, warnings, gated=task.open_parents > 0)


def _fields(options: Namespace) -> TaskFields:
    held = AWAITS_APPROVAL if options.initial_status == "blocked" else None
    return {
        "body": inputs.body(options),
        "assignee": options.assignee,
        "parents": options.parent,
        "workspace": options.workspace,
        "shared": options.shared,
        "priority": options.priority,
        "tenant": options.tenant,
        "idempotency_key": options.idempotency_key,
        "max_runtime": options.max_runtime,
        "max_retries": options.max_retries,
        "max_runs": options.max_runs,
        "max_tokens": options.max_tokens,
        "max_cost": options.max_cost,
        "max_family_runs": options.max_family_runs,
        "skills": options.skill,
        "reviewer": options.reviewer,
        "model": options.model,
        "scheduled_at": options.scheduled_at,
        "hold": held if options.hold is None else options.hold,
        "triage": options.triage,
        "created_by": options.created_by,
    }


@verb(_PARENT, _CHILD, examples="kanban link t_1a2b3c4d t_5e6f7a8b")
def link(call: Call, options: Namespace) -> None:
    """Make one task wait for another."""
    made = call.board.link(options.parent_id, options.child_id)
    parent, child = made
    text = f"Linked {parent.id} -> {child.id}" + (f"  (gated: {child.id} waits for it)" if made.gated else "")
    call.report(child, text, call.board.warnings(child), parent_id=parent.id, child_id=child.id, gated=made.gated)


@verb(_PARENT, _CHILD, examples="kanban unlink t_1a2b3c4d t_5e6f7a8b")
def unlink(call: Call, options: Namespace) -> None:
    """Let a task stop waiting for another."""
    parent, child = call.board.unlink(options.parent_id, options.child_id)
    call.report(child, f"Unlinked {parent.id} -> {child.id}  ({child.status})", parent_id=parent.id, child_id=child.id)


@verb(
    TASK,
    arg("profile", metavar="PROFILE", help="a profile, or none"),
    examples="kanban assign t_1a2b3c4d claude\nkanban assign t_1a2b none",
)
def assign(call: Call, options: Namespace) -> None:
    """Give a task to a profile."""
    task = call.board.assign(options.task_id, options.profile)
    call.report(task, f"Assigned {task.id} to {task.assignee or 'nobody'}", call.board.warnings(task))
