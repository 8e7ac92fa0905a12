"""What a worker is given, and what becomes of what it leaves."""

import json
import os
import time
from pathlib import Path

import pytest

from tests.support.yard import eventually

DUMP = """
    import json, os, sys
    seen = {"env": dict(os.environ), "cwd": os.getcwd(), "stdin": sys.stdin.buffer.read().decode()}
    seen["descriptors"] = len(os.listdir("/dev/fd"))
    with open(f"{os.environ['OUT']}/{os.environ['KANBAN_PROFILE']}", "w") as file:
        print(json.dumps(seen), file=file)
"""


def test_a_worker_gets_its_identity_the_allow_list_and_only_its_own_secrets(yard):
    yard.python_profile("a", DUMP, env={"KEY": "a's key", "KANBAN_TASK": "t_wrong"}, pass_env=["OUT", "WANTED", "KEY"])
    yard.python_profile("b", DUMP, env={"B_ONLY": 'it\'s "quoted" $HOME \\n\n'})
    task = yard.board.create("task", assignee="a", tenant="客户")
    yard.board.create("task", assignee="b")
    given = {
        "KEY": "the dispatcher's",
        "WANTED": "1",
        "ANTHROPIC_API_KEY": "k",
        "XDG_DATA_HOME": "/x",
        "https_proxy": "p",
    }
    yard("run", env=given)
    a, b = json.loads(yard.written("a")), json.loads(yard.written("b"))
    run, board = yard.board.runs(task.id)[0], yard.home / "boards/default"
    basics = {
        "HOME": yard.env["HOME"],
        "LANG": "C.UTF-8",
        "OUT": str(yard.out),
        "XDG_DATA_HOME": "/x",
        "https_proxy": "p",
    }
    assert {name: value for name, value in a["env"].items() if name not in ("SHLVL", "_")} == basics | {
        "KEY": "a's key",
        "WANTED": "1",
        "PATH": f"{yard.home}/bin:{os.defpath}",
        "PWD": a["cwd"],
        "KANBAN_HOME": str(yard.home),
        "KANBAN_BOARD": "default",
        "KANBAN_DB": str(board / "kanban.db"),
        "KANBAN_TASK": task.id,
        "KANBAN_RUN_ID": str(run.id),
        "KANBAN_CLAIM_LOCK": run.claim_lock,
        "KANBAN_WORKSPACE": str(board / "workspaces" / task.id),
        "KANBAN_WORKSPACES_ROOT": str(board / "workspaces"),
        "KANBAN_BRANCH": "",
        "KANBAN_PROFILE": "a",
        "KANBAN_TENANT": "客户",
        "KANBAN_MEMORY": str(yard.home / "profiles/a/memory/tenant-.ad4af312dbc2f59366cedb1dc7880615.md"),
        "KANBAN_SECRETS": "KEY",
    }
    assert (a["cwd"], a["descriptors"]) == (a["env"]["KANBAN_WORKSPACE"], 4)
    assert b["env"]["B_ONLY"] == 'it\'s "quoted" $HOME \\n\n'
    assert not b["env"].keys() & {"KEY", "WANTED", "ANTHROPIC_API_KEY"}


@pytest.mark.parametrize("repeats", [500, 6000])
def test_task_text_arrives_as_text_whole_or_with_a_stated_cut(yard, repeats):
    body = '100% "it\'s" $(touch $OUT/ran) `x` 汉\n' * repeats
    task = yard.board.create("$(touch $OUT/ran)", body=body, assignee=yard.python_profile("w", DUMP))
    yard("run", env={"LANG": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"})
    received = json.loads(yard.written("w"))["stdin"]
    assert (body in received, f"kanban show {task.id}" in received) == (repeats == 500, repeats != 500)
    assert body[:10_000] in received
    assert not (yard.out / "ran").exists()
    assert yard.json("show", task.id)["task"]["body"] == body


def test_secrets_are_masked_in_everything_that_is_kept(yard):
    command = """
        printf %s "${MY_TOKEN%????}"; sleep 0.1; echo "${MY_TOKEN#????????}" "$PASSED" "$FOLDER" $DEBUG
        kanban comment "$MY_TOKEN"
        kanban complete --summary "$PASSED" --metadata "{\\"k\\": \\"$MY_TOKEN\\"}"
    """
    env = {"MY_TOKEN": "xyzzy-plover", "FOLDER": str(yard.out), "DEBUG": "1"}
    task = yard.board.create("task", assignee=yard.profile("w", command, env=env, pass_env=["PASSED"]))
    yard("run", env={"PASSED": "plugh-frobozz"})
    assert yard("log", task.id).stdout.startswith(f"[redacted:MY_TOKEN] [redacted:PASSED] {yard.out} 1\n")
    kept = (
        b"".join(path.read_bytes() for path in (yard.home / "boards").rglob("*.log"))
        + yard("show", task.id).stdout.encode()
    )
    assert (b"xyzzy" in kept, b"plugh" in kept, kept.count(b"[redacted:")) == (False, False, 6)
    assert "xyzzy" not in yard("profile", "show", "w", "--json").stdout


def test_the_kanban_command_is_not_shadowed_by_the_workspaces_own_modules(yard):
    yard.profile(
        "w", "echo 'raise SystemExit(9)' | tee json.py > taskyard.py; kanban complete --summary ok", finish="tool"
    )
    task = yard.board.create("task", assignee="w", max_retries=1)
    yard("run")
    assert yard.outcomes(task) == ["completed"]


def test_the_cap_holds_with_several_dispatchers_at_once(yard):
    yard.settings(max_in_progress=3)
    yard.profile("w", 'touch "$OUT/$$"; ls "$OUT" | wc -l; sleep 0.1; rm "$OUT/$$"')
    tasks = [yard.board.create(str(number), assignee="w") for number in range(15)]
    dispatchers = [yard.start("run"), yard.start("run", tasks[-1].id), yard.start("dispatch"), yard.start("run")]
    assert [each.wait(timeout=60) for each in dispatchers] == [0] * 4
    assert [yard.outcomes(task) for task in tasks] == [["completed"]] * 15
    assert 2 <= max(int(yard.board.runs(task.id)[0].summary) for task in tasks) <= 3


def test_a_directory_is_used_by_one_run_at_a_time_and_never_cleaned(yard):
    yard.profile("w", "mkdir lock && echo $KANBAN_TASK >> journal && sleep 0.05 && rmdir lock")
    folder = yard.root / "我的 vault"
    tasks = [yard.board.create("entry", assignee="w", workspace=f"dir:{folder}", max_retries=1) for _ in range(4)]
    yard("run")
    assert (folder / "journal").read_text().split() == [task.id for task in tasks]


def test_a_scratch_workspace_keeps_named_files_and_trashes_the_rest(yard):
    outside = yard.out / "precious.txt"
    outside.write_text("mine")
    command = """
        mkdir out; echo 1 > declared.bin; echo 2 > "out/the report.md"; echo 3 > 数据.csv; echo 4 > forgotten
        echo 5 > a
        ln -s "$OUT" link; ln -s "$OUT/precious.txt" precious.txt
        kanban complete --artifact nothing.txt --summary x && exit 1
        kanban complete --artifact declared.bin \\
            --summary "See $PWD/out/the report.md, declared.bin, link/precious.txt; 已写入数据.csv。"
    """
    parent = yard.board.create("parent", assignee=yard.profile("w", command, finish="tool"))
    child = yard.board.create("child", assignee=yard.profile("reader", "grep ^File:"), parents=[parent.id])
    yard("run")
    kept = {each["filename"]: each["stored_path"] for each in yard.json("show", parent.id)["attachments"]}
    assert list(kept) == ["declared.bin", "the report.md", "数据.csv"]
    assert all(path in yard.board.runs(child.id)[0].summary for path in kept.values())
    (trashed,) = yard.board.dir.trash.iterdir()
    assert (trashed / "forgotten").read_text() == "4\n"
    assert str(trashed) in yard.events(parent, "tip_scratch_workspace")[0].payload["message"]

    (trashed / "out").chmod(0o500)
    recent = yard.board.dir.trash / f"t_00000000.{int(time.time()) - 6 * 86_400}"
    recent.mkdir()
    trashed.rename(trashed.with_suffix(f".{int(time.time()) - 8 * 86_400}"))
    yard("dispatch")
    assert (list(yard.board.dir.trash.iterdir()), outside.read_text()) == ([recent], "mine")
    assert [Path(path).read_text() for path in kept.values()] == ["1\n", "2\n", "3\n"]


@pytest.mark.slow
def test_a_huge_log_keeps_its_start_and_its_end(yard):
    command = "echo START; yes $(printf %0999d 0) | head -c 80000000; echo; echo END"
    task = yard.board.create("task", assignee=yard.profile("w", command))
    yard("run")
    assert 40 * 2**20 < sum(path.stat().st_size for path in yard.board.dir.logs.iterdir()) <= 50 * 2**20
    log = yard("log", task.id).stdout
    assert (log[:6], log[-4:], log.count("was dropped")) == ("START\n", "END\n", 1)
    assert yard("log", task.id, "--tail", 4).stdout == "END\n"


def test_a_broken_edit_is_reported_while_the_last_good_version_stays_in_force(yard):
    yard.settings(failure_limit=1)
    yard.profile("w", "exit 1")
    server = yard.serve()
    yard.until(yard.board.create("task", assignee="w"), "blocked")
    yard.board.home.config_file.write_text("# limits\nfailure_limit: many\n")
    yard.board.home.profiles.file("w").write_text("lane: command\ncommand: 'unclosed\n")
    task = yard.until(yard.board.create("task", assignee="w"), "blocked")
    assert yard.outcomes(task) == ["crashed"]
    eventually(lambda: "config.yaml, line 2: failure_limit" in server.output())
    eventually(lambda: "profile.yaml, line 3" in server.output())
    assert "config.yaml, line 2" in yard("run", expect=1).stderr

    yard.settings()
    yard.board.home.profiles.file("w").write_text("command: true\nfinish: exit-code\n")
    yard.board.unblock(task.id)
    yard.until(task, "done")


@pytest.mark.slow
def test_a_worker_cannot_get_a_clients_tools_by_dropping_its_variables(yard):
    yard.profile("w", 'env -i PATH="$PATH" KANBAN_HOME="$KANBAN_HOME" kanban mcp < /dev/null; echo "exit $?"')
    task = yard.board.create("task", assignee="w")
    yard("run")
    assert yard.board.runs(task.id)[0].summary.endswith("its run's tools. Nothing needs to be done.\nexit 1")
    yard("mcp")
