"""PATH holds only a stand-in for the service manager, so the machine's own is out of reach."""

import configparser
import os
import plistlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from taskyard.dispatch import service
from tests.support.programs import from_the_system
from tests.support.yard import eventually, is_alive


@pytest.fixture(autouse=True)
def calls(yard, monkeypatch):
    """Gives what the manager was asked. It fails while `$OUT/no-manager` exists."""
    folder, record = yard.root / "programs", yard.out / "calls"
    folder.mkdir()
    record.touch()
    for name in ("systemctl", "launchctl"):
        (folder / name).write_text(
            f'#!/bin/sh\necho "$*" >> "{record}"\n'
            f'if [ -e "{yard.out}/no-manager" ]; then echo "Failed to connect to bus" >&2; exit 1; fi\n'
        )
        (folder / name).chmod(0o755)
    yard.env["PATH"] = str(folder)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("HOME", yard.env["HOME"])
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return lambda: record.read_text().splitlines()


def test_install_and_uninstall(yard, calls):
    assert "enable-linger" in yard("service", "install").stdout
    (path,) = (yard.root / "user/.config/systemd/user").iterdir()
    assert calls() == ["--user daemon-reload", f"--user enable {path.name}", f"--user restart {path.name}"]
    assert yard.json("service", "install", "--no-start")["started"] is False
    assert calls()[3:] == calls()[:2]
    assert yard.json("service", "uninstall")["removed"] is True
    assert calls()[5:] == [f"--user disable --now {path.name}", "--user daemon-reload"]
    assert not path.exists()
    assert "No service" in yard("service", "uninstall").stdout


def test_a_dry_run_changes_nothing_and_each_home_has_its_own_name(yard, calls):
    homes = [yard.home, yard.root / "other", yard.root / "user/.kanban"]
    names = [yard.json("service", "install", "--dry-run", env={"KANBAN_HOME": str(home)})["name"] for home in homes]
    assert (len(set(names)), names[2]) == (3, "taskyard.service")
    assert (calls(), yard.home.exists(), list((yard.root / "user").iterdir())) == ([], False, [])


def test_no_secret_is_written_and_what_will_be_missing_is_named(yard):
    yard.profile("w", "true", pass_env=["MY_KEY", "KEPT_KEY", "HOME"], env={"KEPT_KEY": "in-the-file"})
    done = yard.json("service", "install", env={"MY_KEY": "hunter22", "HTTPS_PROXY": "http://a:hunter22@127.0.0.1:9"})
    assert not re.search("hunter22|in-the-file", Path(done["path"]).read_text() + str(done))
    (warning,) = done["warnings"]
    assert "not have MY_KEY, HTTPS_PROXY to" in warning
    assert str(yard.home / "profiles/w/.env") in warning


def test_a_password_for_postgresql_in_the_environment_is_warned_of(yard):
    def warnings():
        return yard.json("service", "install", "--dry-run", env={"PGPASSWORD": "hunter22"})["warnings"]

    yard.board.cursor()
    assert warnings() == []
    yard.board.dir.address.touch()
    assert "not have PGPASSWORD" in warnings()[0]


def test_a_unit_that_someone_else_wrote_is_left(yard, calls):
    path = Path(yard.json("service", "install", "--dry-run")["path"])
    path.parent.mkdir(parents=True)
    path.write_text("[Service]\n")
    for verb in ("install", "uninstall"):
        assert "left as it is" in yard("service", verb, expect=1).stderr
    assert (path.read_text(), calls()) == ("[Service]\n", [])


@pytest.mark.parametrize("cause", ["Failed to connect to bus", "systemctl is not on PATH"])
def test_with_no_manager_the_file_stays(yard, cause):
    (yard.out / "no-manager").touch()
    env = {"PATH": str(yard.out)} if "PATH" in cause else {}
    said = yard("service", "install", env=env, expect=1).stderr
    assert cause in said
    assert "nohup kanban serve" in said
    assert len(list(yard.root.glob("user/.config/systemd/user/*.service"))) == 1
    assert cause in yard("service", "uninstall", env=env).stderr


def test_a_worker_may_not_install_it(yard, calls):
    as_run = yard.json("claim", yard.board.create("task").id)["env"]
    assert "may not" in yard("service", "install", env=as_run, expect=1).stderr
    assert calls() == []


@pytest.mark.parametrize("awkward", ["two words 100%h 家", '$HOME ${X} "it\'s" \\n'])
def test_systemd_reads_the_paths_as_they_were_meant(yard, monkeypatch, awkward):
    analyze = from_the_system("systemd-analyze", "systemd")
    python = yard.root / awkward / "python"
    python.parent.mkdir()
    python.symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(python))
    unit = service.Systemd(yard.root / awkward)
    unit.write()

    def verify(**env):
        env |= {"HOME": yard.env["HOME"], "XDG_RUNTIME_DIR": str(yard.out)}
        done = subprocess.run([analyze, "--user", "verify", unit.path], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    assert unit.name not in verify()  # No complaint names it.
    parsed = verify(SYSTEMD_LOG_LEVEL="debug")
    assert f"Environment: KANBAN_HOME={unit.home}\n" in parsed
    assert "KillMode: process" in parsed
    argv = shlex.split(re.search("Command Line: (.*)", parsed)[1].replace("\\$", "$"))
    assert [word.replace("$$", "$") for word in argv[-6:]] == unit.argv  # Variables are replaced only at the start.


@pytest.mark.slow
def test_a_worker_survives_a_restart_of_the_unit_and_is_adopted(yard):
    script = 'echo $$ > "$OUT/pid"; until [ -e "$OUT/go" ]; do /bin/sleep 0.05; done; echo finished'
    task = yard.board.create("long", assignee=yard.profile("w", script, env={"OUT": str(yard.out)}))
    text = Path(yard.json("service", "install")["path"]).read_text()
    unit = configparser.ConfigParser(strict=False, interpolation=None)
    unit.read_string(text)
    assert (unit["Service"]["KillMode"], unit["Service"]["Restart"]) == ("process", "on-failure")
    assert not {"KillSignal", "ExecStop", "SendSIGHUP"} & set(re.findall(r"(?m)^\w+", text))
    variables = dict(shlex.split(each)[0].split("=", 1) for each in re.findall("(?m)^Environment=(.*)", text))
    yard.env = {"HOME": yard.env["HOME"], **variables}

    main = yard.start(program=shlex.split(unit["Service"]["ExecStart"]))
    worker = int(yard.written("pid"))
    main.terminate()  # All that KillMode=process does.
    assert main.wait(30) == 0
    assert is_alive(worker)
    main = yard.start(program=shlex.split(unit["Service"]["ExecStart"]))
    eventually(lambda: "Dispatching" in main.output())
    (yard.out / "go").touch()
    yard.until(task, "done")
    assert [(run.outcome, run.summary, run.worker_pid) for run in yard.board.runs(task.id)] == [
        ("completed", "finished", worker)
    ]


def test_the_launchd_agent(yard, calls):
    agent = service.Launchd(yard.root / "a <home> & more")
    agent.write()
    agent.activate(start=True)
    job = plistlib.loads(agent.path.read_bytes())
    assert (job["AbandonProcessGroup"], job["KeepAlive"]) == (True, {"SuccessfulExit": False})
    assert job["EnvironmentVariables"] == {"KANBAN_HOME": str(agent.home), "PATH": yard.env["PATH"]}
    assert agent.path == yard.root / f"user/Library/LaunchAgents/{job['Label']}.plist"
    assert calls() == [f"bootout gui/{os.getuid()}/{job['Label']}", f"bootstrap gui/{os.getuid()} {agent.path}"]
    assert agent.is_installed()
