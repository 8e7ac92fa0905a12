"""The demo's workers: ordinary programs that reach the board only through the `kanban` command."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from taskyard.demo import analyses, git, report
from taskyard.model.records import JsonObject


def languages() -> None:
    comments = _show()["comments"]
    answer = comments[-1]["body"].lower() if comments else ""
    named = [ranking for ranking in analyses.RANKINGS if ranking in answer]
    if len(named) == 1:
        _hand_off(analyses.languages(Path.cwd(), named[0]))
    else:
        _kanban("block", "Rank by size or by files?")


def hot_spots() -> None:
    _hand_off(analyses.hot_spots(Path.cwd()))


def authors() -> None:
    _hand_off(analyses.authors(Path.cwd()))


def markers() -> None:
    if len(_show()["runs"]) == 1:
        sys.exit("staged crash")
    _hand_off(analyses.markers(Path.cwd()))


def write_report() -> None:
    own = _show()
    parents = sorted(map(_show, own["parents"]), key=lambda each: list(JOBS).index(each["task"]["assignee"]))
    Path("report.md").write_text(report.build(own["task"]["body"], parents), encoding="utf-8")
    bounds = sorted({bound for each in parents for bound in each["runs"][-1]["metadata"]["bounds"]})
    _complete(f"built from {len(parents)} hand-offs", {"bounds": bounds}, "--artifact", "report.md")


# By the name of the profile that runs each.
JOBS: dict[str, Callable[[], None]] = {
    "languages": languages,
    "changes": hot_spots,
    "history": authors,
    "markers": markers,
    "writer": write_report,
}


def _hand_off(finding: analyses.Finding) -> None:
    metadata = finding._asdict()
    _complete(metadata.pop("summary"), metadata)


def _complete(summary: str, metadata: JsonObject, *more: str) -> None:
    # With `=`, a summary may begin with a dash.
    _kanban("complete", f"--summary={summary}", "--metadata", json.dumps(metadata), *more)


def _show(*task_id: str) -> JsonObject:
    return dict(json.loads(_kanban("show", *task_id, "--json")))


def _kanban(*words: str) -> bytes:
    return subprocess.run([b"kanban", *map(str.encode, words)], stdout=subprocess.PIPE, check=True).stdout


if __name__ == "__main__":
    try:
        JOBS[os.environ["KANBAN_PROFILE"]]()
    except git.GitFailed as error:
        sys.exit(str(error))
