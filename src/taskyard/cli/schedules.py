"""Verbs for recurring schedules. `create --schedule` makes one."""

from argparse import Namespace
from collections.abc import Callable
from datetime import datetime
from zoneinfo import ZoneInfo

from taskyard.board import recurring
from taskyard.cli.verbs import Call, arg, verb
from taskyard.host import doorbell
from taskyard.model.errors import NotFound
from taskyard.model.records import Schedule

_NO_SERVER = "Nothing is dispatching. A schedule fires on time only while `kanban serve` runs."

_SCHEDULES = arg("schedule_ids", metavar="ID", nargs="+", help="one or more schedules, or unique starts of their ids")


def _next_due(schedule: Schedule) -> str:
    """In the schedule's own zone, so that it reads like its expression."""
    if schedule.paused or schedule.next_due_ms is None:
        return "paused" if schedule.paused else "never"
    try:
        zone = ZoneInfo(schedule.timezone)
    except LookupError:  # It was made on another host.
        zone = ZoneInfo("UTC")
    return datetime.fromtimestamp(schedule.next_due_ms // 1000, zone).strftime("%a %Y-%m-%d %H:%M:%S %Z")


def no_server(call: Call) -> list[str]:
    return [] if doorbell.is_listening(call.board.home.doorbells, "serve") else [_NO_SERVER]


def report_created(call: Call, schedule: Schedule) -> None:
    warnings = call.board.missing_profiles([recurring.fields(schedule).get("assignee")]) + no_server(call)
    text = f"Created schedule {schedule.id}  ({schedule.cron}, {schedule.timezone}; next: {_next_due(schedule)})"
    call.out.result(recurring.as_json(schedule) | {"warnings": warnings}, text)
    call.out.warn(*warnings)


@verb(examples="kanban schedules list\nkanban schedules list --json")
def schedules_list(call: Call, options: Namespace) -> None:
    """List the recurring schedules, and when each is next due."""
    found = call.board.schedules()
    if call.out.as_json:
        call.out.json([recurring.as_json(each) for each in found])
        return
    rows = [
        (each.id, each.cron, each.timezone, _next_due(each), each.last_task_id, recurring.fields(each)["title"])
        for each in found
    ]
    empty = "No schedules. Make one with `kanban create TITLE --schedule CRON`."
    call.out.table(("ID", "CRON", "ZONE", "NEXT", "LAST TASK", "TITLE"), rows, empty)


@verb(_SCHEDULES, examples="kanban schedules pause s_1a2b3c4d")
def schedules_pause(call: Call, options: Namespace) -> int:
    """Stop a schedule from creating tasks."""
    return _each(call, options, call.board.pause_schedule, lambda each: f"Paused {each.id}")


@verb(_SCHEDULES, examples="kanban schedules resume s_1a2b3c4d")
def schedules_resume(call: Call, options: Namespace) -> int:
    """Go on from the next due time; those in the pause are not made up."""
    return _each(
        call, options, call.board.resume_schedule, lambda each: f"Resumed {each.id}  (next: {_next_due(each)})"
    )


@verb(_SCHEDULES, examples="kanban schedules rm s_1a2b3c4d")
def schedules_rm(call: Call, options: Namespace) -> int:
    """End a schedule. The tasks that it created stay."""
    return _each(call, options, call.board.remove_schedule, lambda each: f"Removed {each.id}")


def _each(call: Call, options: Namespace, change: Callable[[str], Schedule], say: Callable[[Schedule], str]) -> int:
    changed = []
    for schedule_id in options.schedule_ids:
        try:
            changed.append(change(schedule_id))
        except NotFound as error:
            call.out.error(error)
    if changed:
        call.out.result([recurring.as_json(each) for each in changed], "\n".join(map(say, changed)))
    return int(len(changed) < len(options.schedule_ids))
