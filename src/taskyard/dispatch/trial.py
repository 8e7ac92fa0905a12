"""One real run of a profile, in a throw-away home, so that no board or pause of the user's is touched."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from taskyard.board.dispatching import DispatchBoard
from taskyard.config import settings
from taskyard.config.home import DEFAULT_BOARD, Home
from taskyard.config.profiles import Profile
from taskyard.dispatch.dispatcher import Dispatcher
from taskyard.host.doorbell import Doorbell
from taskyard.model.errors import Refused
from taskyard.model.records import Run

_TITLE = "Show that this profile works"
_BODY = (
    "This task only tests that you can be started and can reach the board. There is nothing to read, plan or hand "
    "to others. Complete it at once, with the summary `OK`."
)
_BORROWED = ("profile.yaml", ".env", "SOUL.md", "skills")  # Not its memory, to which the run could write.
_EXIT_GRACE_SECONDS = 30
# By default Claude Code retries a refused key or a rate limit for three minutes before it names the cause.
_IMPATIENCE = {"CLAUDE_CODE_MAX_RETRIES": "1"}


class Trial(NamedTuple):
    run: Run
    home: Path  # removed if the run passed, else kept for its log

    @property
    def passed(self) -> bool:
        return self.run.outcome == "completed"


def run(home: Home, profile: Profile, seconds: int) -> Trial:
    """The first ending is the answer: nothing is retried, waited out or handed to a fallback."""
    stage = Home(tempfile.mkdtemp(prefix="kanban-test-"))
    trial = None
    try:
        (borrowed := stage.profiles.directory(profile.name)).mkdir()
        for name in _BORROWED:  # Links, so that no key is copied.
            if (original := home.profiles.directory(profile.name) / name).exists():
                (borrowed / name).symlink_to(original)
        settings.write(stage.config_file, "exit_grace_seconds", str(min(seconds, _EXIT_GRACE_SECONDS)))
        with DispatchBoard(DEFAULT_BOARD, stage.path) as board, _impatient():
            task = board.create(_TITLE, body=_BODY, assignee=profile.name, max_runtime=seconds)
            trial = Trial(_run_once(board, task.id), stage.path)
        return trial
    finally:
        if trial is None or trial.passed:
            shutil.rmtree(stage.path, ignore_errors=True)


def _run_once(board: DispatchBoard, task_id: str) -> Run:
    dispatcher = Dispatcher(board)
    with Doorbell(board.home.doorbells, "run") as bell:

        def see_it_out() -> None:
            while board.active_runs():
                bell.wait(0.25)
                dispatcher.step(most=0)

        try:
            # A failed launch does not count toward `most`, but its back-off keeps it from a second try.
            dispatcher.step(most=1)
            see_it_out()
        except KeyboardInterrupt:
            with suppress(Refused):  # It ended just now.
                board.cancel(task_id)
            see_it_out()
            raise
    if not (runs := board.runs(task_id)):
        raise Refused(f"The test did not start. {board.why(task_id).message}")
    return runs[0]


@contextmanager
def _impatient() -> Iterator[None]:
    added = _IMPATIENCE.keys() - os.environ.keys()
    os.environ.update({name: _IMPATIENCE[name] for name in added})
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]
