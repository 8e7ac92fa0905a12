"""Each way that a real worker on the command lane can end."""

import signal

import pytest

from tests.support.yard import eventually, is_alive

pytestmark = pytest.mark.slow


def run_one(yard, command, *, expect, finish="exit-code", **fields):
    task = yard.board.create("task", assignee=yard.profile("w", command, finish=finish), **fields)
    yard("run", expect=expect)
    return yard.board.get(task.id)


def test_exit_0_completes_with_the_end_of_the_output(yard):
    task = run_one(yard, r"seq 5000; printf '\033[31mred\033[0m \377 完成\n' >&2", expect=0)
    (run,) = yard.board.runs(task.id)
    assert run.summary.endswith("4999\n5000\nred \ufffd 完成")
    assert (len(run.summary.partition("\n")[0]), run.exit_code) == (4, 0)
    assert [event.kind for event in yard.events(task)] == ["created", "claimed", "spawned", "completed"]


def test_how_a_worker_exits_after_completing_does_not_matter(yard):
    task = run_one(yard, "kanban complete --summary mine --metadata '{\"n\": 1}'; exit 9", expect=0, finish="tool")
    (run,) = yard.board.runs(task.id)
    assert (task.status, run.summary, run.metadata, run.exit_code) == ("done", "mine", {"n": 1}, 9)


def test_a_crash_is_retried_in_the_same_workspace_with_the_error_in_its_context(yard):
    task = run_one(yard, "[ -e tried ] && exec grep 'code 7'; touch tried; echo disk on fire; exit 7", expect=0)
    first, second = yard.board.runs(task.id)
    assert (first.outcome, first.exit_code, second.outcome) == ("crashed", 7, "completed")
    assert "disk on fire" in second.summary
    assert second.started_ms - first.ended_ms >= 1000


def test_a_signal_is_a_crash_and_the_breaker_shows_it(yard):
    task = run_one(yard, "kill -SEGV $$", expect=3, max_retries=1)
    assert (yard.outcomes(task), task.status) == (["crashed"], "blocked")
    assert "SIGSEGV" in task.block_reason


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"command": "no-such-program"}, "no-such-program"),
        ({"command": "/no/such/claude", "lane": "claude"}, "/no/such/claude"),
        ({"command": "true", "lane": "unheard-of"}, "unheard-of"),
        ({"command": "true", "workspace": "dir:/dev/null/below"}, "/dev/null/below"),
    ],
)
def test_a_worker_that_cannot_start_says_why(yard, fields, cause):
    workspace = fields.get("workspace")
    yard.profile("w", **{key: value for key, value in fields.items() if key != "workspace"})
    task = yard.board.create("task", assignee="w", max_retries=1, workspace=workspace)
    assert cause in yard("run", expect=3).stdout
    assert yard.outcomes(task) == ["spawn_failed"]


def test_a_silent_exit_is_blocked_with_its_last_words_even_by_one_shot_dispatchers(yard):
    yard.profile("w", "echo draft > work.txt; echo 'I think I am finished'", finish="tool")
    task = yard.board.create("task", assignee="w")
    eventually(lambda: yard("dispatch") and yard.board.get(task.id).status == "blocked")
    yard("dispatch")
    assert yard.outcomes(task) == ["protocol_violation"]
    assert "I think I am finished" in yard("why", task.id).stdout
    assert (yard.board.dir.workspaces / task.id / "work.txt").read_text() == "draft\n"


def test_a_worker_that_waits_for_input_gets_none_and_its_question_shows_on_the_card(yard):
    command = "cat > /dev/null; echo 'Delete it all? [y/n]'; read reply || read reply < /dev/tty"
    task = run_one(yard, command, expect=3, max_retries=1)
    assert "Delete it all?" in task.block_reason


def test_exit_75_waits_out_the_limit_and_spends_no_retry(yard):
    yard.settings(rate_limit_cooldown_seconds=1, max_in_progress=1)
    yard.profile("w", '[ -e "$OUT/limited" ] || { touch "$OUT/limited"; exit 75; }')
    tasks = [yard.board.create("quota", assignee="w", max_retries=1) for _ in range(10)]
    yard("run")
    assert [yard.outcomes(task) for task in tasks] == [["rate_limited", "completed"]] + [["completed"]] * 9
    limited, resumed = yard.board.runs(tasks[0].id)
    assert resumed.started_ms - limited.ended_ms >= 1000


def test_a_timeout_removes_the_whole_tree_before_the_retry(yard):
    yard.profile(
        "w",
        """
        if [ -e "$OUT/pids" ]; then
            for pid in $(cat "$OUT/pids"); do kill -0 $pid 2>/dev/null && exit 1; done
            exit 0
        fi
        sleep 600 & child=$!
        (setsid env -i sh -c 'trap "" TERM; echo $$ > "$0/grandchild"; while :; do sleep 1; done' "$OUT" &)
        until [ -s "$OUT/grandchild" ]; do sleep 0.01; done
        echo $$ $child $(cat "$OUT/grandchild") > "$OUT/pids"
        wait
        """,
    )
    task = yard.board.create("task", assignee="w", max_runtime=1)
    yard("run")
    assert yard.outcomes(task) == ["timed_out", "completed"]
    assert [is_alive(int(pid)) for pid in yard.written("pids").split()] == [False] * 3
    timed_out = yard.events(task, "timed_out")[0].payload
    assert (timed_out["limit_seconds"], timed_out["sigkill"]) == (1, True)


def test_a_worker_that_prints_for_ever_is_stopped_at_the_default_limit(yard):
    assert yard.json("config", "get", "max_runtime") == 8 * 3600
    yard.settings(max_runtime=1)
    task = run_one(yard, "while :; do echo again; sleep 0.01; done", expect=3, max_retries=1)
    assert yard.outcomes(task) == ["timed_out"]


def test_only_a_silent_run_goes_stale(yard):
    yard.settings(dispatch_stale_timeout_seconds=1, dispatch_stale_silence_seconds=3)
    until_the_retry = 'until [ -e "$OUT/retried" ]; do {}; sleep 0.2; done'.format
    yard.profile("beats", until_the_retry("kanban heartbeat > /dev/null"))
    yard.profile("prints", until_the_retry("echo working"))
    yard.profile("silent", '[ -e tried ] && exec touch "$OUT/retried"; touch tried; sleep 600')
    tasks = [yard.board.create("task", assignee=name, max_retries=1) for name in ("beats", "prints", "silent")]
    yard("run")
    assert [yard.outcomes(task) for task in tasks] == [["completed"], ["completed"], ["stale", "completed"]]


def test_a_worker_that_lingers_after_completing_is_stopped_after_the_grace(yard):
    yard.settings(exit_grace_seconds=1)
    task = run_one(yard, 'echo $$ > "$OUT/pid"; kanban complete --summary ok; sleep 600', expect=0)
    assert (yard.outcomes(task), len(yard.events(task, "terminal_worker_reaped"))) == (["completed"], 1)
    assert not is_alive(int(yard.written("pid")))


def test_what_a_worker_leaves_behind_is_stopped_when_it_exits(yard):
    run_one(yard, 'setsid sleep 600 & echo $! > "$OUT/pid"', expect=0)
    assert not is_alive(int(yard.written("pid")))


@pytest.mark.parametrize("verb", ["block", "archive", "complete"])
def test_a_persons_move_stops_the_worker_with_no_dispatcher_running(yard, verb):
    task = yard.board.create("task", assignee=yard.profile("w", 'echo $$ > "$OUT/pid"; sleep 600'))
    yard("dispatch")
    pid = int(yard.written("pid"))
    assert yard.json("runs", task.id)[0]["worker_pid"] == pid
    yard(verb, task.id)
    eventually(lambda: not is_alive(pid))
    yard("run", expect=3 if verb == "block" else 0)
    assert (yard.outcomes(task), yard.board.runs(task.id)[0].exit_code) == (["reclaimed"], -signal.SIGTERM)


def test_a_replaced_worker_writes_nothing_and_never_lives_beside_its_successor(yard):
    yard.profile(
        "w",
        """
        if [ -e "$OUT/first" ]; then ! kill -0 $(cat "$OUT/first"); exit; fi
        trap '' TERM
        echo $$ > "$OUT/first"
        until [ -e "$OUT/moved" ]; do sleep 0.01; done
        for words in "comment late" heartbeat "create late" "block late" "complete --summary late"; do
            kanban $words 2>> "$OUT/errors"; codes="$codes$?"
        done
        echo $codes > "$OUT/codes"
        while :; do sleep 1; done
        """,
    )
    task = yard.board.create("task", assignee="w", max_retries=1)
    yard.serve()
    yard.written("first")
    yard.board.block(task.id)
    yard.board.unblock(task.id)
    (yard.out / "moved").touch()
    assert yard.written("codes") == "11111"
    assert yard.written("errors").count("Stop and exit") == 5
    yard.until(task, "done")
    assert (yard.outcomes(task), len(yard.board.list())) == (["reclaimed", "completed"], 1)
    assert yard.board.show(task.id).comments == []


def test_when_a_nested_process_completes_the_task_nothing_follows_until_the_worker_is_gone(yard):
    yard.profile(
        "w",
        """
        echo $$ > "$OUT/pid"
        sh -c 'kanban complete --summary nested'
        until [ -e "$OUT/go" ]; do sleep 0.01; done
        echo late > still-here && echo ok > "$OUT/wrote"
        """,
    )
    parent = yard.board.create("parent", assignee="w")
    child = yard.board.create(
        "child", assignee=yard.profile("next", '! kill -0 $(cat "$OUT/pid")'), parents=[parent.id]
    )
    yard.serve()
    yard.until(parent, "done")
    yard.until(yard.board.create("a later task shows that passes have run", assignee=yard.profile("x", "true")), "done")
    assert yard.board.runs(child.id) == []
    (yard.out / "go").touch()
    assert yard.written("wrote") == "ok"
    yard.until(child, "done")
    assert yard.outcomes(child) == ["completed"]


def test_a_workers_own_comment_starts_nothing(yard):
    task = run_one(yard, "kanban comment 'talking to myself'", expect=0)
    cursor = yard.board.cursor()
    assert "Nothing to run" in yard("run").stdout
    assert (yard.outcomes(task), yard.board.cursor()) == (["completed"], cursor)
