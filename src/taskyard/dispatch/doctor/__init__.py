"""The checks of `kanban doctor`. They create, change and mend nothing in the home."""

import os
import shlex
import shutil
from collections.abc import Iterator

from taskyard.board.glancing import existing_home, permit_person
from taskyard.board.health import ExaminedBoard
from taskyard.config import boardinfo
from taskyard.config.home import DEFAULT_BOARD, Home, locate
from taskyard.dispatch.doctor import install, profiles
from taskyard.dispatch.doctor.findings import Finding, guarded, some
from taskyard.host import doorbell
from taskyard.model import limits

_DISK_PROBLEM, _DISK_WARNING = 100 * limits.MIB, 1024 * limits.MIB
_RESTORE = "Keep a copy of the board's directory, then see `kanban restore --help`."
_AGAIN = "Then run `kanban doctor` again."


def examine(slug: str | None = None) -> Iterator[Finding]:
    """With a slug, the home's other boards are left out."""
    permit_person("examine the home")
    yield from install.versions()
    yield from guarded("keeper", install.keeper(), install.REINSTALL)
    yield from guarded("home", _home(slug), _AGAIN)


def _home(only: str | None) -> Iterator[Finding]:
    if (home := existing_home()) is None:
        path = locate()
        nearest = next(each for each in (path, *path.parents) if os.path.exists(each))
        if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
            yield Finding("home", "warning", f"There is no home at {path} yet.", "Run `kanban init`.")
        else:
            next_step = "Set KANBAN_HOME to a directory that you own."
            yield Finding("home", "problem", f"No home can be made at {path}.", next_step)
        return
    yield from _directory(home)
    yield from guarded("command", install.worker_command(home), _AGAIN)
    yield from guarded("settings", _settings(home), _AGAIN)
    yield from guarded("profiles", _profiles(home), _AGAIN)
    yield from guarded("boards", _boards(home, only), "Choose a board with `kanban boards switch`.")
    yield _dispatcher(home)


def _directory(home: Home) -> Iterator[Finding]:
    mode = home.path.stat().st_mode & 0o777
    if not os.access(home.path, os.R_OK | os.W_OK | os.X_OK):
        yield Finding("home", "problem", f"You cannot write to {home.path}.", "Check its owner, mode and disk.")
    elif mode & 0o077:
        # Whoever can write a profile can run commands as this user.
        next_step = f"Run `chmod 700 {shlex.quote(str(home.path))}`."
        message = f"{home.path} has mode {mode:o}, which is not private."
        yield Finding("home", "problem" if mode & 0o002 else "warning", message, next_step)
    else:
        yield Finding("home", "ok", f"{home.path} is private.")
    free = shutil.disk_usage(home.path).free
    message = f"{free // limits.MIB:,} MiB free."
    if free >= _DISK_WARNING:
        yield Finding("disk", "ok", message)
    else:
        next_step = "Free some space. `kanban gc --dry-run` shows what the board could give up."
        yield Finding("disk", "problem" if free < _DISK_PROBLEM else "warning", message, next_step)


def _settings(home: Home) -> Iterator[Finding]:
    allowed = home.settings.dispatch_profiles
    if allowed is not None and not any(map(home.profiles.exists, allowed)):
        message = "dispatch_profiles names no profile that exists, so nothing will start."
        yield Finding("settings", "warning", message, "Name one, or run `kanban config unset dispatch_profiles`.")
    else:
        message = f"{home.config_file} is valid." if home.config_file.exists() else "All at their defaults."
        yield Finding("settings", "ok", message)


def _profiles(home: Home) -> Iterator[Finding]:
    if not (names := home.profiles.names()):
        next_step = "Run `kanban init`, or `kanban profile create`."
        yield Finding("profiles", "warning", "There is no profile, so no task can start.", next_step)
    for name in names:
        yield from guarded(f"profile {name}", profiles.examine(home, name), f"Mend {home.profiles.file(name)}.")


def _boards(home: Home, only: str | None) -> Iterator[Finding]:
    slugs = home.slugs()
    for slug in slugs:
        if not only or only.lower() == slug:
            yield from guarded(f"board {slug}", _board(slug), "Other boards are not affected. " + _AGAIN)
    if (meant := (only or home.current_slug()).lower()) not in (*slugs, DEFAULT_BOARD):
        next_step = "Check --board and KANBAN_BOARD, or run `kanban boards switch default`."
        yield Finding("boards", "problem", f"Commands would use board {meant}, which does not exist.", next_step)


def _board(slug: str) -> Iterator[Finding]:
    check = f"board {slug}"
    with ExaminedBoard(slug) as board:
        health = board.examine()
        boardinfo.read(board.dir.path)
    if health.disagreements:
        yield Finding(check, "problem", f"A recount differs: {some(health.disagreements)}.", _RESTORE)
    if health.lost_files:
        message = f"Attachments are missing or have changed size: {some(health.lost_files)}."
        yield Finding(check, "problem", message, "Copy them back from a backup.")
    if not health.disagreements and not health.lost_files:
        checked = "Integrity, counts" if health.integrity_checked else "Counts"
        yield Finding(check, "ok", f"{checked} and attachments are sound. Tasks: {health.tasks:,}.")


def _dispatcher(home: Home) -> Finding:
    if doorbell.is_listening(home.doorbells, "serve"):
        return Finding("dispatcher", "ok", "`kanban serve` is running.")
    if doorbell.is_listening(home.doorbells, "run", "part"):
        return Finding("dispatcher", "ok", "`kanban run` is running, until its work is done.")
    next_step = "Run `kanban run` or `kanban serve`, or keep one running with `kanban service install`."
    return Finding("dispatcher", "warning", "None is running, so no task will start.", next_step)
