"""Killing dispatchers and keepers."""

import itertools
import os
import random
import shutil
import signal
import sys
from collections import Counter

import psutil
import pytest

from taskyard.board.databases import create_board
from tests.support.yard import Yard, eventually, is_alive

pytestmark = pytest.mark.slow

COUNTING = 'echo $KANBAN_TASK >> "$OUT/starts"; echo kept > result.txt; echo see result.txt'
WAITING = 'echo $$ >> "$OUT/pid"; until [ -e "$OUT/go" ]; do sleep 0.01; done; '

# The real command, which KILLs itself just before or after its Nth commit or effect on the outside.
DYING = """
import os, sys
from taskyard.cli import main
from taskyard.store.database import Tx
from taskyard.store.sqlite import SqliteDatabase

left = int(sys.argv.pop(1))

def point():
    global left
    left -= 1
    if left == 0:
        os.kill(os.getpid(), 9)

def effects(event, arguments):
    if event in ("subprocess.Popen", "marshal.dumps", "os.link", "shutil.rmtree") or (
        event in ("open", "os.mkdir", "os.rename") and "/boards/" in str(arguments[0])
        and (event != "open" or arguments[2] & os.O_CREAT)
    ):
        point()

flush, end, writing = Tx.flush, SqliteDatabase.end, []
Tx.flush = lambda tx: (writing.append(tx.changed), flush(tx))

def ending(database, *, commit):
    wrote = writing and writing.pop()
    wrote and point()
    end(database, commit=commit)
    wrote and point()

SqliteDatabase.end = ending
sys.addaudithook(effects)
main()
"""


def assert_each_ran_once(yard, tasks):
    assert Counter(yard.written("starts").split()) == {task.id: 1 for task in tasks}
    for task in tasks:
        details = yard.board.show(task.id)
        assert ([run.outcome for run in details.runs], details.task.run_count) == (["completed"], 1)
        assert [each.filename for each in details.attachments] == ["result.txt"]
        assert Counter(event.kind for event in details.events)["spawned"] == 1
    assert (os.listdir(yard.board.dir.runs), os.listdir(yard.board.dir.workspaces)) == ([], [])


def test_killing_the_dispatcher_at_every_step_loses_nothing_and_repeats_nothing(tmp_path):
    for point in itertools.count(1):
        (root := tmp_path / str(point)).mkdir()
        yard = Yard(root)
        try:
            first = yard.board.create("first", assignee=yard.profile("w", COUNTING), max_retries=1)
            second = yard.board.create("second", assignee="w", parents=[first.id], max_retries=1)
            dying = yard.start(point, "run", program=(sys.executable, "-c", DYING))
            code = dying.wait(timeout=60)
            assert code in (0, -signal.SIGKILL), dying.output()
            yard("run")
            assert_each_ran_once(yard, [first, second])
        finally:
            yard.close()
        if code == 0:
            break
    assert point > 30


def test_a_graph_finishes_once_through_kills_at_random_moments(yard):
    draw = random.Random(7)
    yard.profile("w", f"sleep 0.0$(($$ % 9)); {COUNTING}")
    tasks = []
    for number in range(60):
        parents = [task.id for task in draw.sample(tasks[-8:], min(len(tasks), draw.randrange(3)))]
        tasks.append(yard.board.create(str(number), assignee="w", parents=parents, max_retries=1))
    kills = 0
    while yard.board.stats().by_status != {"done": 60}:
        goal = yard.board.cursor() + draw.randrange(1, 12)
        dispatcher = yard.start(*draw.choice([("serve", "--no-web"), ("run",)]))
        eventually(lambda goal=goal: yard.board.cursor() >= goal or not yard.board.can_move())
        dispatcher.kill()
        dispatcher.wait()
        kills += 1
    yard("run")
    assert kills > 3
    assert_each_ran_once(yard, tasks)


def test_exit_code_and_log_survive_the_dispatcher(yard):
    task = yard.board.create("task", assignee=yard.profile("w", WAITING + "echo last; exit 7"), max_retries=1)
    server = yard.serve()
    pid = int(yard.written("pid"))
    os.killpg(server.pid, signal.SIGKILL)
    (yard.out / "go").touch()
    eventually(lambda: not is_alive(pid))
    yard("run", expect=3)
    assert [(run.outcome, run.exit_code) for run in yard.board.runs(task.id)] == [("crashed", 7)]
    assert yard("log", task.id).stdout == "last\n"


def test_a_deadline_holds_with_no_dispatcher(yard):
    task = yard.board.create("task", assignee=yard.profile("w", WAITING), max_runtime=1, max_retries=1)
    yard("dispatch")
    eventually(lambda: not is_alive(int(yard.written("pid"))))
    yard("run", expect=3)
    assert yard.outcomes(task) == ["timed_out"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_when_a_keeper_is_killed_its_tree_goes_before_the_task_runs_again(yard, how):
    yard.profile(
        "w",
        """
        if [ -e "$OUT/pids" ]; then
            for pid in $(cat "$OUT/pids"); do grep -qs 'State:.[^Z]' /proc/$pid/status && exit 1; done
            exit 0
        fi
        marked=$(setsid sleep 600 > /dev/null 2>&1 & echo $!)
        env -i sleep 600 &
        echo $$ $! $marked > "$OUT/pids"
        exec env -i sleep 600
        """,
    )
    task = yard.board.create("task", assignee="w", max_retries=1)
    yard.serve()
    worker = int(yard.written("pids").split()[0])
    eventually(lambda: yard.events(task, "spawned"))
    psutil.Process(worker).parent().send_signal(how)
    yard.until(task, "done")
    assert yard.outcomes(task) == ["reclaimed", "completed"]


def test_after_a_power_cut_the_run_is_reclaimed_without_spending_a_retry(yard):
    task = yard.board.create("task", assignee=yard.profile("w", WAITING), max_retries=1)
    yard("dispatch")
    worker = psutil.Process(int(yard.written("pid")))
    for process in (worker.parent(), worker):
        process.kill()
        eventually(lambda process=process: not is_alive(process.pid))
    shutil.rmtree(yard.board.dir.run_dir(yard.board.runs(task.id)[0]).path)  # It is never synced.
    (yard.out / "go").touch()
    yard("run")
    assert yard.outcomes(task) == ["reclaimed", "completed"]


def test_a_second_server_stands_by_and_takes_over_the_running_worker(yard):
    task = yard.board.create("task", assignee=yard.profile("w", WAITING))
    first = yard.serve()
    second = yard.start("serve", "--no-web")
    eventually(lambda: "Standing by" in second.output())
    yard.written("pid")
    first.kill()
    eventually(lambda: f'"pid": {second.pid}' in (yard.home / "serve.json").read_text())
    (yard.out / "go").touch()
    yard.until(task, "done")
    assert (yard.outcomes(task), len(yard.written("pid").split())) == (["completed"], 1)
    second.terminate()
    assert (second.wait(), (yard.home / "serve.json").exists()) == (0, False)


def test_a_damaged_board_is_reported_once_and_the_others_carry_on(yard):
    yard.profile("w", "true")
    create_board(yard.board.home.board_dir("broken"))
    (yard.home / "boards/broken/kanban.db").write_bytes(b"garbled" * 1000)
    server = yard.serve()
    for _ in range(5):
        yard.until(yard.board.create("task", assignee="w"), "done")
    assert server.output().count("damaged:") == 1
    assert (yard.home / "boards/broken/kanban.db").read_bytes() == b"garbled" * 1000
