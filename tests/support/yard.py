"""A throw-away home, and the real `kanban` command to use on it."""

import json
import os
import shlex
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path

import psutil

from taskyard import Board

KANBAN = str(Path(sys.executable).with_name("kanban"))


def eventually(condition, timeout=30):
    """Wait until `condition()` is true, and give its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {timeout} s"
        time.sleep(0.01)
    return value


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Yard:
    """`$OUT`, which every worker gets, is `yard.out`: a folder for workers and the test to signal through."""

    def __init__(self, root):
        self.root = root
        self.home = root / "home"
        self.out = root / "out"
        self.out.mkdir()
        (root / "user").mkdir()
        self.env = {
            "HOME": str(root / "user"),
            "PATH": os.defpath,
            "LANG": "C.UTF-8",
            "KANBAN_HOME": str(self.home),
            "OUT": str(self.out),
        }
        self._started = []
        self._board = None

    @property
    def board(self):
        self._board = self._board or Board.open(home=self.home)
        return self._board

    def __call__(self, *words, expect=0, env=None, input=None, cwd=None, timeout=90):
        """Run `kanban` to its end. `expect=None` accepts any exit code."""
        done = subprocess.run(
            [KANBAN, *map(str, words)],
            env=self.env | (env or {}),
            input=input.encode() if isinstance(input, str) else input or b"",
            cwd=cwd or self.root,
            capture_output=True,
            timeout=timeout,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in done.stderr, done.stderr
        assert expect in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).stdout)

    def start(self, *words, env=None, program=(KANBAN,)):
        """Start `kanban` in the background. `process.output()` is what it has printed so far."""
        path = self.root / f"output-{len(self._started)}"
        with path.open("wb") as output:
            process = subprocess.Popen(
                [*program, *map(str, words)],
                env=self.env | (env or {}),
                cwd=self.root,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        process.output = lambda: path.read_text(errors="replace")
        self._started.append(process)
        return process

    def serve(self, **options):
        process = self.start("serve", "--no-web", **options)
        eventually(lambda: "Dispatching" in process.output() or process.poll() is not None)
        assert process.poll() is None, process.output()
        return process

    def profile(self, name, command, *, finish="exit-code", env=None, **fields):
        """A profile on the command lane."""
        fields = {
            "lane": "command",
            "command": textwrap.dedent(command),
            "finish": finish,
            "pass_env": ["OUT"],
            **fields,
        }
        self.board.home.profiles.create(name, fields, env or {}, lambda profile: None)
        self.board.home.announce_change()
        return name

    def python_profile(self, name, source, **fields):
        script = self.root / f"{name}.py"
        script.write_text(textwrap.dedent(source))
        return self.profile(name, f"exec {shlex.quote(sys.executable)} {shlex.quote(str(script))}", **fields)

    def settings(self, **settings):
        """Replace config.yaml."""
        draft = self.board.home.config_file.with_suffix(".new")
        draft.write_text("".join(f"{key}: {json.dumps(value)}\n" for key, value in settings.items()))
        draft.replace(self.board.home.config_file)
        self.board.home.announce_change()

    def until(self, task, status):
        return eventually(lambda: (now := self.board.get(task.id)).status == status and now)

    def written(self, name):
        """Wait for a worker to write a whole line to `$OUT/name`, and give the text."""
        path = self.out / name
        return eventually(lambda: path.exists() and (text := path.read_text()).endswith("\n") and text).strip()

    def outcomes(self, task):
        return [run.outcome for run in self.board.runs(task.id)]

    def events(self, task, kind=None):
        return [event for event in self.board.show(task.id).events if kind in (None, event.kind)]

    def close(self):
        """End the processes that this test started, and the keepers and workers that its runs noted."""
        for process in self._started:
            process.kill()
            process.wait()
        for status in self.home.glob("boards/*/runs/*/status"):
            facts = dict(line.split(" ", 1) for line in status.read_text().splitlines())
            for key in () if "ended" in facts else ("keeper", "pid"):
                with suppress(psutil.NoSuchProcess, KeyError):
                    top = psutil.Process(int(facts[key]))
                    for process in (*top.children(recursive=True), top):
                        with suppress(psutil.NoSuchProcess):
                            process.kill()
        if self._board:
            self._board.close()
