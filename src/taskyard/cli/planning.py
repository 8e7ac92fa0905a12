"""Verbs that create a whole graph."""

import sys
from argparse import Namespace

from taskyard.board import recurring
from taskyard.board.explaining import NO_DISPATCHER
from taskyard.board.plans import swarms
from taskyard.board.plans.placing import Applied
from taskyard.cli import schedules
from taskyard.cli.verbs import Call, arg, flag, verb
from taskyard.host import doorbell
from taskyard.model import values
from taskyard.model.records import JsonObject

_ROWS_ON_A_TERMINAL = 100


@verb(
    arg("file", metavar="FILE", help="a plan in YAML or JSON; - reads standard input"),
    flag("--dry-run", "check the plan, say what is new, and change nothing"),
    arg("--name", metavar="NAME", help="in place of the plan's name; under a new one, all its tasks are new"),
    examples="""
        kanban apply plan.yaml --dry-run
        kanban apply release.yaml --name release-1.4
        echo '{"tasks": [{"key": "a", "title": "Draft"}, {"title": "Edit", "parents": ["a"]}]}' | kanban apply -
    """,
)
def apply(call: Call, options: Namespace) -> None:
    """Create a graph of tasks from a file, all or nothing.

    The file has a list under `tasks:`. Each has a `title`, a `key`, `parents` (keys or ids) and any other flag of
    `create` as a field. Applying it again creates only what was added, and reports tasks that differ.
    """
    applied = call.board.apply(
        sys.stdin.buffer if options.file == "-" else options.file, options.dry_run, name=options.name
    )
    warnings, new = applied.warnings, set(applied.created)
    if not options.dry_run:
        warnings += _no_dispatcher(call) if new & applied.tasks.keys() else []
        warnings += schedules.no_server(call) if new & applied.schedules.keys() else []
    if call.out.as_json:
        call.out.json(_as_json(call, applied) | {"dry_run": options.dry_run, "warnings": warnings})
    else:
        _show(call, applied, options.dry_run)
    call.out.warn(*warnings)


def _as_json(call: Call, applied: Applied) -> JsonObject:
    new = set(applied.created)

    def entry(key: str, view: JsonObject) -> JsonObject:
        return view | {"id": view["id"] or None, "new": key in new, "differs": applied.differing.get(key, [])}

    return {
        "tasks": {key: entry(key, call.board.as_json(task)) for key, task in applied.tasks.items()},
        "schedules": {key: entry(key, recurring.as_json(each)) for key, each in applied.schedules.items()},
        "created": applied.created,
        "differing": applied.differing,
    }


def _show(call: Call, applied: Applied, dry_run: bool) -> None:
    results = dict.fromkeys(applied.differing, "differs") | dict.fromkeys(applied.created, "new")
    things: list[tuple[str, str, str, str]] = [
        (key, task.id, task.status, task.title) for key, task in applied.tasks.items()
    ]
    things += [(key, each.id, "schedule", recurring.fields(each)["title"]) for key, each in applied.schedules.items()]
    rows = [(its_id or None, results.get(key, "exists"), status, key, title) for key, its_id, status, title in things]
    shown = rows[:_ROWS_ON_A_TERMINAL] if call.out.is_terminal else rows
    call.out.table(("ID", "RESULT", "STATUS", "KEY", "TITLE"), shown)
    more = f"… and {len(rows) - len(shown):,} more. " if len(shown) < len(rows) else ""
    created = len(applied.created)
    call.out.note(f"{more}{'Would create' if dry_run else 'Created'} {created:,}; {len(rows) - created:,} existed.")


def _no_dispatcher(call: Call) -> list[str]:
    board = call.board
    served = board.actor.kind == "run" or doorbell.is_listening(board.home.doorbells, "serve", "run")
    return [] if served else [NO_DISPATCHER]


@verb(
    arg("goal", metavar="GOAL", help="what the swarm is to achieve"),
    arg("--worker", metavar="PROFILE:TITLE[:SKILL,...]", action="append", default=[], help="may be repeated"),
    arg("--verifier", metavar="PROFILE", required=True, help="checks the workers' results"),
    arg("--synthesizer", metavar="PROFILE", required=True, help="makes the final result"),
    arg("--tenant", metavar="NAME", help="a namespace within the board"),
    arg("--priority", metavar="N", default=0, help="higher goes first (default 0)"),
    arg("--created-by", metavar="NAME", help="who to record as the author"),
    arg("--idempotency-key", metavar="KEY", help="a second swarm with this key gives the first"),
    examples='kanban swarm "Choose a queue" --worker scout:Costs --worker scout:Limits --verifier critic '
    "--synthesizer writer",
)
def swarm(call: Call, options: Namespace) -> None:
    """Create workers side by side, then a verifier, then a synthesizer."""
    team = swarms.workers(options.worker)
    made = call.board.swarm(
        options.goal,
        team,
        verifier=options.verifier,
        synthesizer=options.synthesizer,
        tenant=options.tenant,
        priority=options.priority,
        created_by=options.created_by,
        idempotency_key=options.idempotency_key,
    )
    names = [*(worker.profile for worker in team), options.verifier, options.synthesizer]
    warnings = call.board.missing_profiles(map(values.assignee, names)) + _no_dispatcher(call)
    text = (
        f"Created swarm {made.root_id}\n  workers:     {', '.join(made.worker_ids)}\n"
        f"  verifier:    {made.verifier_id}\n  synthesizer: {made.synthesizer_id}"
    )
    call.out.result(made._asdict() | {"warnings": warnings}, text)
    call.out.warn(*warnings)
