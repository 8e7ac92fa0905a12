"""`run`, `wait`, `log -f` and `watch`, against live workers."""

import json
import signal

from tests.support.yard import eventually, is_alive

WAITING = 'echo first; echo $$ > "$OUT/pid"; until [ -e "$OUT/go" ]; do sleep 0.01; done; echo second'


def test_run_takes_a_graph_to_its_end_and_passes_hand_offs_along(yard):
    yard.profile("part", "echo part of $KANBAN_TASK")
    parts = [yard.board.create("part", assignee="part") for _ in range(3)]
    join = yard.board.create("join", assignee=yard.profile("join", "grep -c '^part of'"), parents=[p.id for p in parts])
    output = yard("run").stdout
    assert f"{join.id}  done       join  (3)" in output
    assert output.endswith("4 done.\n")


def test_run_with_an_id_does_what_that_task_needs_and_no_more(yard):
    yard.profile("w", "true")
    yard.profile("spawner", "kanban create made --assignee w")
    parent = yard.board.create("parent", assignee="w")
    goal = yard.board.create("goal", assignee="spawner", parents=[parent.id])
    yard.board.create("unrelated", assignee="w"), yard.board.create("held", hold="not ours")
    yard.board.create("after", assignee="w", parents=[goal.id])
    report = yard.json("run", goal.id)
    assert sorted(yard.board.get(each).title for each in report["done"]) == ["goal", "made", "parent"]
    assert yard.board.stats().by_status == {"ready": 2, "blocked": 1, "done": 3}


def test_run_and_wait_exit_3_with_the_question_and_0_after_the_answer(yard):
    yard.profile("w", "grep -q blue || kanban block 'Which colour?'")
    task = yard.board.create("paint", assignee="w")
    child = yard.board.create("blue frame", assignee="w", parents=[task.id])
    for words in (["run"], ["run", child.id], ["wait", child.id]):
        assert f"Which colour? Reply with `kanban answer {task.id} TEXT`" in yard(*words, expect=3).stdout
    yard("answer", task.id, "blue")
    yard("run")
    assert [each["status"] for each in yard.json("wait", task.id, child.id)] == ["done", "done"]


def test_timeouts_exit_124_and_leave_the_worker_alone(yard):
    task = yard.board.create("slow", assignee=yard.profile("w", WAITING))
    assert "Nothing is dispatching" in yard("wait", task.id, "--timeout", "0.1", expect=124).stderr
    assert task.id in yard("run", "--timeout", "0.3", expect=124).stdout
    assert is_alive(int(yard.written("pid")))


def test_ctrl_c_says_what_is_still_running_and_how_to_stop_it(yard):
    task = yard.board.create("slow one", assignee=yard.profile("w", WAITING))
    run = yard.start("run")
    pid = int(yard.written("pid"))
    run.send_signal(signal.SIGINT)
    assert run.wait(timeout=30) == 130
    assert f"Still running in the background:\n  {task.id}  slow one\n" in run.output()
    assert "`kanban block ID` stops one" in run.output()
    assert is_alive(pid)
    (yard.out / "go").touch()
    yard("run")
    assert yard.outcomes(task) == ["completed"]


def test_run_beside_a_server_follows_it_and_takes_over_if_it_dies(yard):
    server = yard.serve()
    first = yard.board.create("first", assignee=yard.profile("w", WAITING))
    second = yard.board.create("second", assignee="w", parents=[first.id])
    yard.written("pid")
    assert yard.json("dispatch")["woke_server"] is True
    run = yard.start("run")
    eventually(lambda: list(yard.home.glob("doorbells/run-*")))
    server.kill()
    (yard.out / "go").touch()
    assert run.wait(timeout=30) == 0
    assert [yard.outcomes(task) for task in (first, second)] == [["completed"]] * 2


def test_a_server_is_woken_by_each_change_not_by_its_interval(yard):
    yard.settings(dispatch_interval_seconds=3600)
    yard.serve()
    first = yard.board.create("first", assignee="w")
    second = yard.board.create("second", assignee="w", parents=[first.id])
    eventually(lambda: yard.events(first, "skipped_nonspawnable"))
    yard("profile", "create", "w", "--command", "true", "--finish", "exit-code")
    yard("wait", second.id, "--timeout", "30")


def test_log_and_watch_show_things_as_they_happen(yard):
    task = yard.board.create("task", assignee=yard.profile("w", WAITING))
    log = yard.start("log", "-f", task.id)
    watch = yard.start("watch", "--kinds", "claimed,completed", "--assignee", "w", "--json")
    eventually(lambda: "Watching" in watch.output())
    yard.board.complete(yard.board.create("another's").id)
    yard.serve()
    eventually(lambda: log.output() == "first\n")
    (yard.out / "go").touch()
    assert (log.wait(timeout=30), log.output()) == (0, "first\nsecond\n")
    eventually(lambda: "completed" in watch.output())
    events = [json.loads(line) for line in watch.output().splitlines()[1:]]
    assert [(event["task_id"], event["kind"]) for event in events] == [(task.id, "claimed"), (task.id, "completed")]


def test_a_claim_by_hand_is_not_held_up_by_a_worker_that_has_gone(yard):
    parent = yard.board.create("parent", assignee=yard.profile("w", WAITING + "; kanban complete --summary ok"))
    child = yard.board.create("child", parents=[parent.id])
    yard("dispatch")
    (yard.out / "go").touch()
    run_dir = yard.board.dir.run_dir(yard.board.runs(parent.id)[0])
    eventually(lambda: not run_dir.keeper_lives())
    assert yard.json("claim", child.id)["status"] == "running"
