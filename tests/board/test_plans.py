"""Plans: all or nothing, once only, and as people really save them."""

import json
from datetime import date, timedelta

import pytest

from taskyard import Actor, BadFile, Forbidden, InvalidInput, LimitExceeded, Refused, StaleRun, TaskyardError
from tests.support.kernel import add_profiles, exits, start


def plan(*tasks, **top):
    """A task may be written `key=title`."""
    spelled = [
        dict(zip(("key", "title"), each.split("="), strict=True)) if type(each) is str else each for each in tasks
    ]
    return {"tasks": spelled, **top}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="plan.yaml"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return save


@pytest.fixture
def worker(board):
    add_profiles(board, "w")
    board.create("own", assignee="w", tenant="acme")
    return start(board)[1]


def test_parents_may_come_later_in_the_plan_or_be_on_the_board(board):
    done, waiting = board.complete(board.create("done").id), board.create("waiting")
    made = board.apply(
        plan(
            {"key": "c", "title": "C", "parents": ["b", "a", "b", waiting.id[:7].upper()]},
            {"key": "b", "title": "B", "parent": "a", "max-runtime": "1h30m", "skill": "x", "priority": 3},
            {"key": "a", "title": "A", "parents": [done.id], "initial-status": "running"},
            {"title": "No key", "initial_status": "blocked"},
        )
    )
    a, b, c, held = (made.tasks[key] for key in ("a", "b", "c", "No key"))
    assert [board.get(task.id) for task in (a, b, c, held)] == [a, b, c, held]
    assert (a.status, b.status, c.open_parents, held.block_kind) == ("ready", "todo", 3, "hold")
    assert (b.max_runtime_seconds, b.skills, b.priority) == (5400, ["x"], 3)
    for task in (a, b, waiting):
        board.complete(task.id)
    assert board.get(c.id).status == "ready"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "tasks:\n- {key: 1, title: no, max_runtime: 90}\n- {key: 1.10, title: 2026, parents: [1]}\n"),
        (
            "a.yml",
            "\ufeff---\r\ntasks:\r\n  - key: '1'\r\n    title: no # yes\r\n    max-runtime: 1m30s\r\n    body:\r\n\r\n"
            "  - key: 1.10\r\n    title: 2026\r\n    parent: 1\r\n---\r\n",
        ),
        (
            "a.json",
            '\ufeff{"tasks": [\r\n\t{"key": 1, "title": "no", "max_runtime": 90, "body": null},\r\n'
            '\t{"key": 1.10, "title": 2026, "parents": [1]}]}',
        ),
    ],
)
def test_a_plan_means_the_same_however_it_is_saved(board, saved, name, text):
    made = board.apply(saved(text, name)).tasks
    assert (made["1"].title, made["1"].max_runtime_seconds, made["1"].body) == ("no", 90, None)
    assert (made["1.10"].title, made["1.10"].open_parents) == ("2026", 1)


def test_numbers_dates_and_durations_from_python(board):
    first = {"key": 1, "title": 2026, "priority": 2.0, "max_runtime": timedelta(minutes=90)}
    made = board.apply(plan(first, {"key": 2, "title": date(2030, 6, 1), "parents": 1})).tasks
    assert (made["1"].title, made["1"].max_runtime_seconds, made["2"].title) == ("2026", 5400, "2030-06-01")
    assert made["1"].priority == 2
    with pytest.raises(InvalidInput, match="task 1: The title must be text, not False"):
        board.apply(plan({"title": False}))


def test_json_escapes_are_read_as_json(board, saved):
    assert board.apply(saved(json.dumps(plan("a=写 🎉")), "plan.txt")).tasks["a"].title == "写 🎉"


BOMB = "".join(f"    - &l{n} [{', '.join([f'*l{n - 1}'] * 9) if n else 'x'}]\n" for n in range(20))


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("- title: B\n  asignee: w", "line 5, task 2: Unknown task field 'asignee'. Did you mean assignee"),
        ("- title: B\n  key: alpha", "line 5, task 2: Duplicate key 'alpha': task 1"),
        ("- title: B\n  title: C", "line 5: title is already set on line 4"),
        ("- title: B\n  parent: alpha\n  parents: []", "line 6, task 2: parents is set twice"),
        ("- title: B\n  parents: [alpah]", "line 5, task 2: Unknown parent 'alpah'. Did you mean alpha"),
        ("- title: B\n  parents: [t_00000000]", "line 5, task 2: There is no task 't_00000000'"),
        ("- {title: B, parent: C}\n- {title: C, parent: D}\n- {title: D, parent: B}", "line 6.*B -> C -> D -> B"),
        ("- {title: B, parent: B}", "line 4.*cycle: B -> B"),
        ("- title: B\n  max_runtime: soon", "line 5, task 2: max_runtime must be a duration"),
        ("- title: B\n  workspace: dir", "line 4, task 2: Board default has no default directory"),
        ("- title: B\n  body_file: absent.md", "line 5, task 2: Cannot read the body from .*absent.md"),
        ("- title: B\n  schedule: daily\n  timezone: UTC", "line 5, task 2: 'daily' is not a cron expression"),
        ("- key: b\n  title: " + "x" * 1001, "line 5, task 2: The title is over the limit"),
        ("- key: b", "line 4, task 2: A task needs a title"),
        ("- title: Fix: this", "line 4: .*in quotes"),
        ("- title: !urgent fix", "line 4: .*in quotes"),
        ("- title: \x07", "line 4: control characters"),
        ("- just words", "line 1, task 2: A task is a mapping"),
        ("- title: B\n  body:\n" + BOMB, "line 5, task 2: The body must be a single value"),
        ("- title: " + "[" * 500 + "]" * 500, "line 4: this is nested past"),
        ("---\ntasks: []", "line 4: a second document"),
        ("nmae: x", "line 4: Unknown plan field 'nmae'"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_plan_creates_nothing_and_names_file_line_and_cause(board, saved, second, message):
    with pytest.raises(TaskyardError, match=f"plan.yaml, {message}"):
        board.apply(saved(f"tasks:\n- key: alpha\n  title: A\n{second}\n"))
    assert (board.cursor(), board.list()) == (0, [])


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ('{"title": "\\ud83c\\udf89",\n\t"priority": "high"}', "line 4, task 2: priority must be"),
        ('{"title": "B",\n"title": "C"}', "line 4: title is already set on line 3"),
        ('{"title": "B",}', "line 3: this is not JSON"),
    ],
)
def test_a_mistake_in_json_has_its_line_too(board, saved, second, message):
    with pytest.raises(BadFile, match=f"plan.json, {message}"):
        board.apply(saved(f'{{"tasks": [\n\t{{"title": "A"}},\n\t{second}]}}', "plan.json"))


def test_a_plan_past_a_limit_is_refused(board, saved):
    with pytest.raises(LimitExceeded, match="100,000"):
        board.apply({"tasks": [{}] * 100_001})
    with pytest.raises(BadFile, match="line 2: this is over the limit of 100,000"):
        board.apply(saved("tasks:\n" + "- a\n" * 100_010 + "\tnever read"))
    with pytest.raises(LimitExceeded, match="100,000 tasks"):
        board.apply(saved('{"tasks": [' + "{}," * 100_010 + "never read", "plan.json"))
    with pytest.raises(LimitExceeded, match="128 MiB"):
        board.apply("/dev/zero")
    body = "x" * 2**20
    with pytest.raises(LimitExceeded, match="task 129: The plan's text"):
        board.apply({"tasks": [{"title": n, "body": body} for n in range(1000)]})


def test_body_file_is_beside_the_plan_and_for_a_person_only(board, worker, saved):
    saved(b"\xef\xbb\xbfone\r\ntwo", "brief.md")
    path = saved("tasks: [{title: A, body-file: brief.md}]")
    with pytest.raises(Forbidden, match="body_file"):
        worker.apply(path)
    assert board.apply(path).tasks["A"].body == "one\ntwo"


@pytest.mark.parametrize("top", [{}, {"name": "release"}])
def test_applying_again_creates_only_what_was_added(board, saved, top):
    first = board.apply(saved(json.dumps(plan("a=A", "b=B", **top)), "one.json"))
    board.archive(board.complete(first.tasks["a"].id).id)
    cursor = board.cursor()
    again = board.apply(plan("b=B", "a=A", **top))
    assert (again.created, again.differing, board.cursor()) == ([], {}, cursor)
    grown = plan("x=X", "y=Y", "a=A", {"key": "z", "title": "Z", "parents": ["a", "b"]}, "b=B", **top)
    assert board.apply(grown).created == ["x", "y", "z"]
    assert board.apply(grown).tasks["z"].open_parents == 1
    assert board.apply(plan("b=B", **top)).tasks["b"].id == first.tasks["b"].id


@pytest.mark.parametrize(
    "other",
    [
        plan("build=Build the docs", "ship=Ship the docs"),
        plan("build=Build", "publish=Publish the docs"),
        plan("build=Build", "ship=Ship the app", name="another"),
    ],
)
def test_unrelated_plans_that_share_a_key_keep_their_own_tasks(board, other):
    one = plan("build=Build", "ship=Ship the app")
    first, second = board.apply(one), board.apply(other)
    assert len(board.list()) == 4
    assert (board.apply(one).tasks, board.apply(other).tasks) == (first.tasks, second.tasks)


@pytest.mark.parametrize(
    "change",
    [
        *({name: "new"} for name in ("title", "body", "assignee", "tenant", "skills", "reviewer", "hold")),
        *({name: 7} for name in ("priority", "max_runtime", "max_retries", "max_runs")),
        *({"parents": ["a"]}, {"triage": True}, {"scheduled_at": "2099-01-01"}, {"workspace": "dir:/srv"}),
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_changed_task_is_reported_and_left_as_it_is(board, change):
    before = board.apply(plan("a=A", "b=B"))
    after = board.apply(plan("a=A", {"key": "b", "title": "B", **change}))
    assert (after.created, after.differing, after.tasks) == ([], {"b": list(change)}, before.tasks)
    assert f"b exists as {before.tasks['b'].id} and differs" in after.warnings[0]


@pytest.mark.parametrize(("field", "prefix"), [("workspace", "dir:/"), ("tenant", "")])
def test_the_same_steps_in_another_place_are_another_plan(board, field, prefix):
    for place, created in (("app", ["Build"]), ("docs", ["Build"]), ("app", [])):
        assert board.apply(plan({"title": "Build", field: prefix + place})).created == created


def test_the_course_of_work_is_no_difference(board, clock):
    held = plan({"title": "A", "hold": "wait", "scheduled_at": clock.wall / 1000 + 60})
    task = board.apply(held).tasks["A"]
    board.unblock(task.id), board.assign(task.id, "someone"), board.archive(task.id), clock.advance(61)
    assert board.apply(held).differing == {}


def test_a_task_with_its_own_idempotency_key_is_shared_with_create(board):
    task = board.create("A", idempotency_key="k")
    assert board.apply(plan({"title": "A", "idempotency_key": "k"})).tasks == {"A": task}
    with pytest.raises(InvalidInput, match="Duplicate idempotency_key"):
        board.apply(plan({"title": "A", "idempotency_key": "j"}, {"title": "B", "idempotency_key": "j"}))


def test_a_dry_run_changes_nothing_and_warns_once_for_each_profile(board):
    old = board.apply(plan("a=A")).tasks["a"]
    cursor = board.cursor()
    made = board.apply(plan("a=A", *({"title": n, "assignee": f"p{n % 2}"} for n in range(4))), dry_run=True)
    assert (made.created, made.tasks["a"], made.tasks["0"].id) == (["0", "1", "2", "3"], old, "")
    assert [warning[:17] for warning in made.warnings] == ["p0 has no profile", "p1 has no profile"]
    assert (board.cursor(), board.list()) == (cursor, [old])


def test_a_run_has_the_same_limits_as_through_create(board, worker):
    many = [{"title": n} for n in range(51)]
    for dry_run in (True, False):
        with pytest.raises(LimitExceeded, match="task 51: A run may create 50"):
            worker.apply(plan(*many), dry_run)
    for field in ({"tenant": "other"}, {"workspace": "dir:/srv"}, {"max_runs": 9}, {"schedule": "@daily"}):
        with pytest.raises(Forbidden):
            worker.apply(plan({"title": "A", **field}))
    made = worker.apply(plan(*many[:50]))
    assert {(task.tenant, task.depth, task.created_by) for task in made.tasks.values()} == {("acme", 1, "w")}
    assert worker.apply(plan(*many[:50]))[2:4] == ([], {})
    with pytest.raises(LimitExceeded):
        worker.create("one more")


def test_plans_within_plans_stop_at_the_depth_limit(board, worker):
    step = plan({"title": "next", "assignee": "w"})
    for _ in range(5):
        assert worker.apply(step).created == ["next"]
        worker = start(board)[1]
    with pytest.raises(LimitExceeded, match="depth of 5"):
        worker.apply(step)


def test_a_retry_finds_the_tasks_of_the_run_that_it_replaces(board):
    add_profiles(board, "w")
    board.create("own", assignee="w")
    claim, first = start(board)
    made = first.apply(plan("a=A"))
    exits(board, claim, "reclaimed")
    with pytest.raises(StaleRun):
        first.apply(plan("a=A"))
    assert start(board)[1].apply(plan("a=A")).tasks == made.tasks


def test_a_deep_chain_and_a_wide_fan_in(board):
    chain = [{"title": n, "parents": [n + 1] if n < 2999 else []} for n in range(3000)]
    made = board.apply(plan(*chain, {"title": "all", "parents": range(3000)}))
    assert (made.tasks["all"].open_parents, len(board.list(status="ready"))) == (3000, 1)
    chain[-1]["parents"] = [0]
    with pytest.raises(Refused, match=r"0 -> 1 -> .*\(2,980 more\) -> 0"):
        board.apply(plan(*chain))


def test_a_plan_may_hold_a_schedule(board):
    daily = {"key": "brief", "title": "Brief", "schedule": "@daily", "timezone": "UTC"}
    assert board.apply(plan(daily), dry_run=True).created == ["brief"]
    assert board.schedules() == []
    made = board.apply(plan(daily))
    again = board.apply(plan("a=A", daily | {"schedule": "@hourly"}))
    assert (again.created, again.differing) == (["a"], {"brief": ["schedule"]})
    assert board.schedules() == [made.schedules["brief"]]
    with pytest.raises(InvalidInput, match="cannot be a parent"):
        board.apply(plan(daily, {"title": "B", "parent": "brief"}))


def swarm(board, *workers, **options):
    return board.swarm(
        "Pick a queue", workers or ["a:Costs:x, y", "b:Limits"], verifier="v", synthesizer="s", **options
    )


def test_a_swarm_has_workers_then_a_verifier_then_a_synthesizer(board):
    made = swarm(board, tenant="acme", priority=2, created_by="ops")
    everyone = [board.get(each) for each in (made.root_id, *made.worker_ids, made.verifier_id, made.synthesizer_id)]
    assert [(task.status, task.assignee, task.skills) for task in everyone] == [
        *(("done", None, []), ("ready", "a", ["x", "y"]), ("ready", "b", []), ("todo", "v", []), ("todo", "s", []))
    ]
    assert {(task.tenant, task.priority, task.created_by) for task in everyone} == {("acme", 2, "ops")}
    assert all("Pick a queue" in task.body and made.root_id in task.body for task in everyone[1:])
    assert board.show(made.verifier_id).parents == board.show(made.root_id).children == made.worker_ids
    assert board.show(made.synthesizer_id).parents == [made.verifier_id]
    note = board.show(made.root_id).comments[0].body.removeprefix("[swarm:blackboard] ")
    assert json.loads(note) == {"key": "topology", "value": made._asdict()}


def test_only_an_idempotency_key_makes_two_swarms_one(board):
    assert swarm(board) != swarm(board)
    assert swarm(board, idempotency_key="k") == swarm(board.acting_as(Actor.client("c")), idempotency_key="k")
    board.create("plain", idempotency_key="j")
    with pytest.raises(Refused, match="not a swarm's root"):
        swarm(board, idempotency_key="j")


@pytest.mark.parametrize("workers", [["a"], ["a:Fix: the tests"], ["none:T"], ["a:" + "x" * 1001], ["a:T"] * 48])
def test_a_swarm_is_all_or_nothing(board, worker, workers):
    cursor = board.cursor()
    with pytest.raises((InvalidInput, LimitExceeded)):
        swarm(worker, *workers)
    assert board.cursor() == cursor
    assert len(swarm(worker, *["a:T"] * 47).worker_ids) == 47
