"""The examples of docs/extending.md, run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import ROOT
from tests.support.yard import KANBAN

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs/extending.md").read_text()
OUTSIDE, OWN_LANE = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
EXAMPLE = ROOT / "examples/lane"


def follow(yard, programs, *words):
    env = yard.env | {"PATH": f"{programs}{os.pathsep}{os.defpath}"}
    done = subprocess.run(words, cwd=EXAMPLE, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_outside_worker_empties_its_queue(yard):
    follow(yard, Path(KANBAN).parent, "sh", "-ec", OUTSIDE)
    follow(yard, Path(KANBAN).parent, sys.executable, "-c", re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1])
    (task,) = yard.board.list()
    assert (yard.outcomes(task), len(yard.events(task, "heartbeat"))) == (["completed"], 3)


def test_an_installed_package_adds_a_lane_that_runs_a_task(yard):
    assert "lane" in yard("profile", "create", "early", "--lane", "json", "--command", "cat", expect=2).stderr
    uv, venv = Path(sys.executable).with_name("uv"), yard.root / "venv"
    subprocess.run([uv, "venv", "--python", sys.executable, venv], check=True)
    install = [uv, "pip", "install", "--python", venv, "--constraint", "requirements.lock", ROOT, EXAMPLE]
    subprocess.run(install, cwd=ROOT, check=True)

    follow(yard, venv / "bin", "sh", "-ec", OWN_LANE)

    (task,) = yard.board.list()
    assert [(run.lane, run.summary) for run in yard.board.runs(task.id)] == [("json", "HELLO, LANE")]
