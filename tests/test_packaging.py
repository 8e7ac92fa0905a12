"""The project as others get it: installed outside the checkout, and locked."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from taskyard import __version__
from tests.support.programs import ROOT

LOCK = ROOT / "requirements.lock"
UV = Path(sys.executable).with_name("uv")


def run(*words, cwd, env=None):
    env = env or {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    done = subprocess.run(words, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A repository of what the checkout would commit now, so that changes are tested before they are committed."""
    source = tmp_path / "source"
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    identity = ("-c", "user.name=Tests", "-c", "user.email=tests@example.invalid")
    for words in (("init",), ("add", "--all"), (*identity, "commit", "--message=Snapshot")):
        run("git", *words, cwd=source, env={"PATH": os.environ["PATH"]})
    return source


def check_install(requirement, source, tmp_path):
    venv, user = tmp_path / "a venv", tmp_path / "user"
    run(UV, "venv", "--python", sys.executable, venv, cwd=tmp_path)
    run(UV, "pip", "install", "--python", venv, "--constraint", LOCK.name, requirement, cwd=source)
    shutil.rmtree(source)
    user.mkdir()
    clean = {"PATH": os.defpath, "HOME": str(user), "TMPDIR": str(tmp_path)}

    assert run(venv / "bin/kanban", "--version", cwd=user, env=clean) == f"kanban {__version__}\n"
    result = json.loads(run(venv / "bin/kanban", "demo", "--json", cwd=user, env=clean))
    assert [task["status"] for task in result["tasks"]] == ["done"] * 5
    assert "8 commits by 3 authors" in Path(result["report"]).read_text()
    assert not list(user.iterdir())


@pytest.mark.slow
def test_a_wheel_is_typed_and_runs_the_demo(source, tmp_path):
    run(UV, "build", "--out-dir", tmp_path / "dist", cwd=source)  # It builds the wheel from the source archive.
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert "taskyard/py.typed" in archive.namelist()
    check_install(wheel, source, tmp_path)


@pytest.mark.slow
def test_an_install_from_a_git_url_runs_the_demo(source, tmp_path):
    check_install(f"git+{source.as_uri()}", source, tmp_path)


def test_the_lock_has_only_pins_and_so_no_download_address():
    lines = LOCK.read_text().splitlines()
    assert lines
    assert [line for line in lines if not re.fullmatch(r"[\w.-]+==[\w.!+]+( ; [^/@#]+)?", line)] == []


def test_the_lock_pins_every_dependency_to_a_version_that_is_allowed():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = {}
    for pin in map(Requirement, LOCK.read_text().splitlines()):
        pins.setdefault(canonicalize_name(pin.name), []).extend(each.version for each in pin.specifier)
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for wanted in map(Requirement, group):
            if wanted.name != project["name"]:
                versions = pins.get(canonicalize_name(wanted.name))
                assert versions, f"{wanted.name} is not pinned. Run `make lock`."
                assert all(version in wanted.specifier for version in versions), f"{wanted} is pinned to {versions}."
