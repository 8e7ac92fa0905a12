"""Starting a claimed run's keeper. This may be repeated until the keeper notes that it has started."""

import marshal
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import taskyard
from taskyard import lanes, workspaces
from taskyard.board import Board, Claim
from taskyard.dispatch import briefing, environment
from taskyard.host import doorbell, processes
from taskyard.host.rundir import RunDir
from taskyard.lanes import persona
from taskyard.lanes.base import Job, ProgramLane
from taskyard.model import actors
from taskyard.model.errors import NotFound

if TYPE_CHECKING:
    from taskyard.dispatch import keeper

_KEEPER = (
    f"import sys; sys.path.append({os.path.dirname(taskyard.__path__[0])!a}); "
    "from taskyard.dispatch.keeper import main; main()"
)


def launch(board: Board, claim: Claim) -> subprocess.Popen[bytes]:
    run_dir = board.dir.run_dir(claim.run)
    shutil.rmtree(run_dir.path, ignore_errors=True)
    os.makedirs(run_dir.path, mode=0o700)
    # Open from here on and inherited by the keeper, so the run never looks unattended while one may be starting.
    control = doorbell.listen(run_dir.control)
    try:
        job = _job(board, claim, run_dir)
        with open(board.dir.log(claim.run), "ab") as log:
            process = subprocess.Popen(
                [sys.executable, "-IS" if processes.LINUX else "-I", "-c", _KEEPER, str(control), claim.task.id],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=log,
                cwd="/",
                env={name: value for name, value in os.environ.items() if name.endswith("LIBRARY_PATH")},
                pass_fds=[control],
                start_new_session=True,
            )
    finally:
        os.close(control)
    assert process.stdin is not None
    # From here the keeper may be running, so a failure is for its notes to report.
    with suppress(OSError):
        with process.stdin:
            process.stdin.write(marshal.dumps(dict(job)))
        run_dir.note(keeper=process.pid)
    return process


def _job(board: Board, claim: Claim, run_dir: RunDir) -> "keeper.Job":
    task, run = claim
    profile = board.home.profiles.get(run.profile or "")
    lane = lanes.get(profile.lane)
    lane.check(profile)
    env = environment.build(board, claim, profile, lane, os.environ)
    kanban = str(environment.command_path(board.home))
    who = persona.load(board.home, profile, task)
    job = Job(task, profile, who, board.context(task.id), env, Path(run_dir.path), kanban)
    argv, stdin = lane.launch(job) if isinstance(lane, ProgramLane) else briefing.launch(board, claim, job, run_dir)
    if (program := shutil.which(os.path.expanduser(argv[0]), path=env["PATH"])) is None:
        raise NotFound(f"{argv[0]} is not on the dispatcher's PATH. Install it, or give the profile its full path.")
    Path(run_dir.prompt).write_text(stdin, encoding="utf-8")
    run_dir.note(finish=profile.finish)  # The profile may be edited or removed before the run ends.
    settings = board.home.settings
    return {
        "argv": [_bytes(each) for each in (os.path.abspath(program), *argv[1:])],
        "env": {_bytes(name): _bytes(value) for name, value in env.items()},
        "workspace": os.fsencode(workspaces.prepare(board.dir, task)),
        "run_dir": os.fsencode(run_dir.path),
        "log": os.fsencode(board.dir.log(run)),
        "doorbells": os.fsencode(board.home.doorbells),
        "secrets": [(_bytes(secret), _bytes(mask)) for secret, mask in actors.secrets_of(env)],
        "max_runtime": run.max_runtime_seconds or settings.max_runtime,
        "stale_after": settings.dispatch_stale_timeout_seconds,
        "stale_silence": settings.dispatch_stale_silence_seconds,
        "exit_grace": settings.exit_grace_seconds,
    }


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
