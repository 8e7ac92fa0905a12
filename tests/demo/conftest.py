import os
import subprocess

import pytest


class Repo:
    def __init__(self, path, *options):
        self.path = path
        path.mkdir()
        self.git("init", "--initial-branch=main", *options)

    def git(self, *words):
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        done = subprocess.run(["git", *words], cwd=self.path, env=env, capture_output=True, check=True)
        return done.stdout.decode().strip()

    def commit(self, author, day, files):
        for name, content in files.items():
            (self.path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        self.git("add", "--all")
        identity = ("-c", f"user.name={author}", "-c", "user.email=team@example.invalid")
        self.git(*identity, "commit", "--allow-empty", "--message=Work", f"--date={day}T12:00:00Z")


@pytest.fixture
def new_repo(tmp_path):
    return lambda name, *options: Repo(tmp_path / name, *options)


@pytest.fixture
def repo(new_repo):
    """1,000 bytes in five files, and a link. Python has the most bytes, and Markdown the most files."""
    repo = new_repo("-我的 project")
    (repo.path / "link.py").symlink_to("TODO")
    first = {"-main.py": "", "说 明.md": "FIXME 中文\n".encode().ljust(100), "logo.png": b"\0 TODO \xff".ljust(100)}
    repo.commit("Core team", "2024-01-02", first)
    repo.commit("文档组", "2024-02-03", {"-main.py": "#\n", "a|`<b>.md": "TODOS".ljust(50), "c.md": " " * 50})
    repo.commit("Core team", "2024-03-04", {"-main.py": "#\n# TODO: one\n# TODO: two\n".ljust(700)})
    return repo


@pytest.fixture
def temporary(yard):
    """Where the demo makes its home."""
    path = yard.root / "临时 files"
    path.mkdir()
    yard.env["TMPDIR"] = str(path)
    return path
