"""Stopping the processes of a run whose keeper is gone."""

import os
import time
from collections.abc import Mapping

from taskyard.host import processes
from taskyard.host.rundir import RunDir


def sweep(run_dir: RunDir, claim_lock: str, facts: Mapping[str, str]) -> None:
    """Do the keeper's last job for it. The tree is whatever carries the run's mark, and all that descends from it."""
    births = {int(facts["pid"]): facts["birth"]} if facts.get("birth") else {}

    def find() -> set[int]:
        known = {pid for pid, birth in births.items() if birth and processes.birth(pid) == birth}
        roots = known | processes.carrying("KANBAN_CLAIM_LOCK", claim_lock)
        tree = set(filter(processes.is_running, roots | processes.descendants(roots)))
        births.update({pid: processes.birth(pid) for pid in tree})
        return tree

    processes.stop(find, time.sleep)
    os.makedirs(run_dir.path, exist_ok=True)  # It is not synced, so a power cut can take it.
    run_dir.note(stop="lost", ended=1)
