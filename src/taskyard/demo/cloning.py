"""Finding the original repository, and cloning it. The original is only ever read."""

import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from taskyard.demo import git
from taskyard.model.errors import InvalidInput, NotFound, Refused

_NEXT_STEP = "Name a git repository with commits, or leave REPO out."


class Original(NamedTuple):
    path: Path
    git_dir: Path  # the one that all its worktrees share
    commit: str
    object_format: str


def find(name: str | None) -> Original | None:
    """The repository that is named, else the one around the caller if it can be used."""
    if name == "":
        raise InvalidInput(f"REPO is empty. {_NEXT_STEP}", code="usage")
    if name is not None:
        if not os.path.isdir(name):
            problem = "is not a directory" if os.path.exists(name) else "does not exist"
            raise NotFound(f"{name} {problem}. {_NEXT_STEP}")
        return _inspect(Path(name).resolve())
    try:
        return _inspect(Path.cwd())
    except (Refused, FileNotFoundError):
        return None


def _inspect(directory: Path) -> Original:
    def ask(*words: str) -> str:
        # The user's configuration says which repositories of other owners are safe.
        return git.run("-C", directory, "rev-parse", *words, user_config=True)

    try:
        git_dir = (directory / ask("--git-common-dir")).resolve()
    except git.GitFailed as error:
        raise Refused(f"Cannot use {directory}: {error.said}. {_NEXT_STEP}", code="not_a_repository") from None
    path = Path(ask("--show-toplevel")) if ask("--is-inside-work-tree") == "true" else git_dir
    try:
        commit = ask("--verify", "HEAD^{commit}")
    except git.GitFailed:
        raise Refused(f"{path} has no commits on its current branch. {_NEXT_STEP}", code="no_commits") from None
    return Original(path, git_dir, commit, ask("--show-object-format"))


def create(path: Path, object_format: str = "sha1") -> None:
    git.run("init", "--bare", "--template=", "--initial-branch=main", f"--object-format={object_format}", path)


def clone(original: Original, path: Path) -> None:
    """Make a bare clone that borrows the original's objects, which takes no time at any size.

    `git clone --shared` does the same, but copies every object if the original is shallow.
    """
    create(path, original.object_format)
    objects = original.git_dir / "objects"
    quoted = re.sub(rb'["\\\n]', lambda found: b"\\%03o" % found[0][0], os.fsencode(objects))
    (path / "objects/info/alternates").write_bytes(b'"%s"\n' % quoted)
    if (original.git_dir / "shallow").exists():
        shutil.copyfile(original.git_dir / "shallow", path / "shallow")
    if any(objects.glob("pack/*.promisor")):
        (path / git.PARTIAL_MARK).touch()
    git.run(f"--git-dir={path}", "update-ref", "HEAD", original.commit)
