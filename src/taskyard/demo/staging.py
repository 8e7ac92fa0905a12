"""Setting the demo's board up, and playing the person on it."""

import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from taskyard import lanes
from taskyard.board.dispatching import DispatchBoard
from taskyard.config.home import DEFAULT_BOARD
from taskyard.demo import cloning, git, sample
from taskyard.dispatch.loops import Foreground
from taskyard.model.errors import Refused

ANSWER = "By size"
_ANALYSES = {"languages": "Languages", "changes": "Hot spots", "history": "Authors", "markers": "Markers"}
# The analyses bound their own work. These only end a demo that has hung.
_GIVE_UP_SECONDS, _STOP_SECONDS = 60, 10


def make_home(original: cloning.Original | None) -> Path:
    """A new temporary directory, with the clone in it."""
    temporary = Path(tempfile.gettempdir()).resolve()
    if original and temporary.is_relative_to(original.path):
        raise Refused(f"The demo would write to {temporary}, inside the repository. Set TMPDIR to a place outside it.")
    home = Path(tempfile.mkdtemp(prefix="kanban-demo-"))
    try:
        if original:
            cloning.clone(original, home / "clone.git")
        else:
            sample.make(home / "clone.git")
    except BaseException:
        shutil.rmtree(home)
        raise
    return home


class Demo(DispatchBoard):
    """A board with four analyses of the clone, and a report that waits for them."""

    def __init__(self, home: Path, name: str) -> None:
        super().__init__(DEFAULT_BOARD, home)
        clone = home / "clone.git"
        command = f"exec {shlex.quote(sys.executable)} -P -E -m taskyard.demo.worker"
        for profile in (*_ANALYSES, "writer"):
            self.home.profiles.create(profile, {"lane": "command", "command": command}, {}, lanes.check)
        self.analyses = {
            profile: self.create(title, assignee=profile, workspace=f"dir:{clone}", shared=True).id
            for profile, title in _ANALYSES.items()
        }
        commit = git.run(f"--git-dir={clone}", "rev-parse", "HEAD")
        subject = f"{os.fsencode(name).decode(errors='replace')} at {commit[:8]}"
        self.report = self.create("Report", body=subject, assignee="writer", parents=list(self.analyses.values())).id

    def play(self, show_progress: Callable[[], None], answer: str = ANSWER) -> None:
        """Dispatch until nothing can move. However that ends, no worker is left running."""
        foreground = Foreground(self, [])

        def answer_and_show() -> None:
            asker = self.get(self.analyses["languages"])
            if asker.status == "blocked" and asker.block_kind == "needs_input" and asker.run_count == 1:
                self.answer(asker.id, answer)
            show_progress()

        try:
            # The board may come to rest on the question, in the very pass after which it is answered.
            while foreground.run(_GIVE_UP_SECONDS, answer_and_show) and self.can_move():
                pass
        finally:
            self._stop(foreground)

    def _stop(self, foreground: Foreground) -> None:
        # Parents come first, so a child that their last moments release is still caught.
        for task_id in (*self.analyses.values(), self.report):
            if self.get(task_id).status in ("ready", "running"):
                with suppress(Refused):  # Its worker ended it just now.
                    self.block(task_id, "The demo was stopped before this was done.", kind="hold")
        foreground.run(_STOP_SECONDS, lambda: None)
