"""Schedules and scheduled tasks under real dispatchers."""

import time

import pytest

from tests.support.kernel import sql
from tests.support.yard import eventually


def overdue(yard, **fields):
    schedule = yard.board.create_schedule("Brief", "@yearly", timezone="UTC", assignee="w", **fields)
    sql(yard.board, "UPDATE schedules SET next_due_ms = 1000")
    return schedule


@pytest.mark.slow
def test_a_server_wakes_for_a_scheduled_task_and_for_a_schedule(yard):
    yard.settings(dispatch_interval_seconds=600)
    yard.profile("w", "true")
    yard.serve()
    moment = time.time() + 1
    task = yard.json("create", "later", "--assignee", "w", "--scheduled-at", moment)
    assert yard.until(yard.board.get(task["id"]), "done").started_ms >= int(moment * 1000)
    made = yard.json("create", "tick", "--assignee", "w", "--schedule", "* * * * * *", env={"TZ": "Asia/Tokyo"})
    assert (made["timezone"], made["warnings"]) == ("Asia/Tokyo", [])
    eventually(lambda: sum(task.title == "tick" and task.finished for task in yard.board.list()) >= 2)


@pytest.mark.slow
def test_a_job_that_outlasts_passes_and_a_killed_dispatcher_runs_once(yard):
    yard.profile("w", 'echo started >> "$OUT/starts"; until [ -e "$OUT/go" ]; do sleep 0.05; done')
    overdue(yard)
    first = yard.serve()
    yard.written("starts")
    first.kill(), first.wait()
    for _ in range(3):
        yard("dispatch")
    yard.serve()
    (yard.out / "go").touch()
    yard("run")
    assert ([task.status for task in yard.board.list()], yard.written("starts")) == (["done"], "started")


def test_dispatchers_that_race_make_one_task(yard):
    yard.profile("w", "true")
    overdue(yard)
    assert [racer.wait() for racer in [yard.start("run") for _ in range(3)]] == [0, 0, 0]
    assert [task.status for task in yard.board.list()] == ["done"]


def test_a_dry_run_reports_what_dispatch_then_does(yard):
    yard.profile("w", "true")
    schedule = overdue(yard)
    before = yard.board.cursor(), yard.board.schedules()
    assert f"Schedule {schedule.id} would create: Brief" in yard("dispatch", "--dry-run").stdout
    assert (yard.board.cursor(), yard.board.schedules()) == before
    report = yard.json("dispatch")
    assert report["schedules_due"][0]["task_id"] == report["spawned"][0]["task_id"]
