"""Work that waits for a time: once, or again and again."""

from datetime import datetime

import pytest

from taskyard import Actor, Forbidden, InvalidInput, NotFound
from tests.support.kernel import dispatcher_of, set_settings, sql


def ms(moment):
    return int(datetime.fromisoformat(moment).timestamp() * 1000)


@pytest.fixture
def at(board, clock):
    """Make a pass at a moment, and give the tasks that schedules created in it."""
    clock.wall = ms("2030-01-01T08:00Z")

    def make_pass(moment, finish=True):
        clock.wall = ms(moment) if isinstance(moment, str) else moment
        created = [each.created for each in dispatcher_of(board).do_chores().firings if each.created]
        return [board.complete(task.id) if finish else board.get(task.id) for task in created]

    return make_pass


def daily(board, **fields):
    return board.create_schedule("Brief", "0 9 * * *", timezone="UTC", **fields)


def test_each_due_time_makes_one_task_with_the_schedules_fields(board, at):
    set_settings(board, default_assignee="analyst")
    schedule = daily(board, body="b", skills=["x"], workspace="dir:/srv/notes", shared=True, max_runtime="1h")
    assert (at("2030-01-01T08:59:59.999Z"), board.list()) == ([], [])
    (task,) = at("2030-01-01T09:00Z", finish=False)
    assert (task.title, task.body, task.skills, task.workspace_path) == ("Brief", "b", ["x"], "/srv/notes")
    assert (task.shared, task.max_runtime_seconds, task.assignee) == (True, 3600, "analyst")
    assert task.created_by == f"schedule:{schedule.id}"
    board.complete(task.id)
    assert [len(at(each)) for each in ("2030-01-01T09:00Z", "2030-01-02T08:00Z", "2030-01-02T09:00Z")] == [0, 0, 1]


def test_downtime_is_made_up_once_and_a_clock_set_back_repeats_nothing(board, at):
    schedule = daily(board)
    assert [len(at("2030-03-01T12:00Z")) for _ in range(2)] == [1, 0]
    assert at("2030-03-01T08:00Z") == []
    board.pause_schedule(schedule.id), board.resume_schedule(schedule.id)
    assert [len(at(each)) for each in ("2030-03-01T09:00Z", "2030-03-02T09:00Z")] == [0, 1]


def test_a_turn_is_skipped_with_one_event_while_the_last_task_is_unfinished(board, at):
    daily(board)
    (task,) = at("2030-01-01T09:00Z", finish=False)
    assert at("2030-01-02T09:00Z") == at("2030-01-02T09:01Z") == []
    (skip,) = board.events(0, kinds=["schedule_skipped"]).events
    assert (skip.task_id, skip.payload["due_at"]) == (task.id, ms("2030-01-02T09:00Z") // 1000)
    board.archive(task.id)
    assert [len(at(each)) for each in ("2030-01-02T10:00Z", "2030-01-03T09:00Z")] == [0, 1]


def test_resuming_does_not_replay_the_pause_and_removing_keeps_the_tasks(board, at):
    schedule = daily(board, idempotency_key="k")
    assert daily(board, idempotency_key="k") == schedule
    board.pause_schedule(schedule.id[2:7].upper())
    assert at("2030-01-05T10:00Z") == []
    board.resume_schedule(schedule.id)
    assert [len(at(each)) for each in ("2030-01-05T10:00Z", "2030-01-06T09:00Z")] == [0, 1]
    board.remove_schedule(schedule.id)
    assert (at("2030-01-07T09:00Z"), board.schedules(), len(board.list())) == ([], [], 1)
    with pytest.raises(NotFound, match="schedules list"):
        board.pause_schedule(schedule.id)


@pytest.mark.parametrize(
    ("cron", "day", "fired"),
    [
        ("30 2 * * *", "2030-03-10", ["07:00"]),  # New York has no 02:30 that night.
        ("0,30 2,3 * * *", "2030-03-10", ["07:00", "07:30"]),
        ("0 * * * *", "2030-03-10", ["05:00", "06:00", "07:00", "08:00"]),
        ("30 1 * * *", "2030-11-03", ["05:30"]),  # It has two of 01:30.
        ("0 * * * *", "2030-11-03", ["05:00", "06:00", "07:00", "08:00"]),
    ],
)
def test_daylight_saving(board, at, cron, day, fired):
    start = ms(f"{day}T04:15Z")
    at(start)
    board.create_schedule("Brief", cron, timezone="America/New_York")
    moments = [moment for moment in range(start, start + 4 * 3_600_000, 900_000) if at(moment)]
    assert moments == [ms(f"{day}T{each}Z") for each in fired]


def test_a_catch_up_within_the_repeated_hour_fires_once(board, at):
    at("2030-11-03T04:00Z")
    board.create_schedule("Brief", "30 1 * * *", timezone="America/New_York")
    assert [len(at(f"2030-11-03T{each}Z")) for each in ("06:15", "06:16", "06:30")] == [1, 0, 0]


def test_the_dispatcher_knows_when_to_wake_and_looking_changes_nothing(board, at, clock):
    dispatcher, schedule = dispatcher_of(board), daily(board, scheduled_at="2030-01-02T09:00Z")
    assert (dispatcher.next_timer(), dispatcher.is_at_rest()) == (25 * 3600, False)
    clock.advance(25 * 3600)
    assert [each.schedule for each in dispatcher.chores().firings] == board.schedules() == [schedule]
    board.pause_schedule(schedule.id)
    assert (dispatcher.next_timer(), dispatcher.is_at_rest(), board.list()) == (None, True, [])


def test_a_schedule_that_this_host_cannot_read_is_paused_and_the_rest_go_on(board, at):
    broken, _ = daily(board), daily(board)
    sql(board, "UPDATE schedules SET timezone = 'Mars/Olympus' WHERE id = ?", (broken.id,))
    assert len(at("2030-01-01T09:00Z")) == 1
    assert "Mars/Olympus" in board.events(0, kinds=["schedule_paused"]).events[0].payload["reason"]


@pytest.mark.parametrize(
    ("cron", "fields", "message"),
    [
        ("0 25 * * *", {}, "bad hour"),
        ("every day", {}, "minute, hour"),
        ("0 0 30 2 *", {}, "day-of-month"),
        ("0 0 9 * * *", {}, "five fields"),
        ("@daily", {"timezone": "europe/paris"}, "Did you mean Europe/Paris"),
        ("@daily", {"timezone": "../Europe"}, "Unknown timezone"),
        ("@daily", {"timezone": "Europe"}, "Unknown timezone"),
        ("@daily", {"parents": ["t_1"]}, "cannot have parents"),
    ],
)
def test_a_bad_schedule_is_refused(board, cron, fields, message):
    with pytest.raises(InvalidInput, match=message):
        board.create_schedule("Brief", cron, **{"timezone": "UTC", **fields})
    assert board.schedules() == []


def test_only_a_person_makes_or_changes_schedules(board):
    schedule, agent = daily(board), board.acting_as(Actor.client("planner"))
    for change in (agent.pause_schedule, agent.resume_schedule, agent.remove_schedule, lambda _: daily(agent)):
        with pytest.raises(Forbidden):
            change(schedule.id)


@pytest.mark.parametrize("obstacle", ["parent", "hold"])
@pytest.mark.parametrize("time_first", [True, False])
def test_a_task_with_a_time_waits_for_both_that_and_whatever_else_holds_it(board, at, obstacle, time_first):
    parent = board.create("parent")
    fields = {"parents": [parent.id]} if obstacle == "parent" else {"hold": "wait"}
    task = board.create("later", scheduled_at="2030-01-01T17:00+08:00", **fields)
    steps = [
        lambda: at("2030-01-01T09:00Z"),
        lambda: board.complete(parent.id) if obstacle == "parent" else board.unblock(task.id),
    ]
    first, second = steps if time_first else reversed(steps)
    first()
    dispatcher_of(board).do_chores()
    assert board.get(task.id).status == ("blocked" if time_first and obstacle == "hold" else "todo")
    second()
    assert board.get(task.id).status == "ready"
