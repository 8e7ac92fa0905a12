"""What an argument can be completed with, for bash, zsh and `kanban shell` alike."""

from argparse import Action
from collections.abc import Sequence
from contextlib import suppress

from taskyard.board.glancing import GlancedBoard, existing_home
from taskyard.board.reading import SORTS
from taskyard.cli.console import cell
from taskyard.model.errors import TaskyardError
from taskyard.model.states import EVENT_KINDS, STATUSES

LOOKED_UP = ("tasks", "profiles", "boards")
_BY_METAVAR = {
    **dict.fromkeys(("ID", "PARENT", "CHILD", "[ID]"), "tasks"),
    **dict.fromkeys(("DIR", "PATH", "REPO"), "directories"),
    "FILE": "files",
    "PROFILE": "profiles",
    "SLUG": "boards",
}


def kind(verb: str, action: Action) -> str | None:
    """One of `LOOKED_UP`, `files` or `directories`, going by how the help names the argument."""
    if "--as" in action.option_strings:  # a new name
        return None
    if not action.option_strings:
        # A new name, an archived board, or the id of something other than a task.
        if verb in ("profile create", "boards create", "boards restore", "attach-rm") or verb.startswith("schedules "):
            return None
        if verb.startswith("profile ") and action.dest == "name":
            return "profiles"
    return "profiles" if action.dest == "profile" else _BY_METAVAR.get(str(action.metavar).partition(" ")[0])


def choices(verb: str, action: Action) -> Sequence[str]:
    """The fixed words. The kernel checks most of them itself, so the parser does not know them."""
    from taskyard import lanes
    from taskyard.board.diagnoses import SEVERITIES
    from taskyard.config import profiles, settings

    if verb.startswith("config ") and action.dest == "key":
        return list(settings.CHECKS)
    if verb.startswith("profile ") and action.dest == "unset":
        return list(profiles.CHECKS)
    known = {
        "status": STATUSES,
        "sort": SORTS,
        "kinds": EVENT_KINDS,
        "lane": tuple(lanes.names()),
        "severity": SEVERITIES,
    }
    return [str(each) for each in action.choices or known.get(action.dest, ())]


def look_up(what: str, typed: str, slug: str | None) -> dict[str, str]:
    """Words from the home, each with a hint. A fault there is for the verb itself to report."""
    with suppress(TaskyardError, OSError):
        if home := existing_home():
            if what == "tasks":
                with GlancedBoard(slug) as board:
                    return {task_id: cell(title)[:60] for task_id, title in board.hints(typed).items()}
            names = home.profiles.names() if what == "profiles" else home.slugs()
            return {name: "" for name in names if name.startswith(typed.lower())}
    return {}
