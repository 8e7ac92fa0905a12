import os
import time

import pytest

from taskyard.demo import analyses, cloning, git


@pytest.fixture
def analyse(tmp_path):
    def analyse(path):
        clone = tmp_path / "clone.git"
        cloning.clone(cloning.find(str(path)), clone)
        others = (analyses.hot_spots, analyses.authors, analyses.markers)
        return analyses.languages(clone, "size"), *(each(clone) for each in others)

    return analyse


@pytest.mark.parametrize(
    ("words", "commits", "bound"),
    [
        (["clone", "--bare"], 3, None),
        (["clone", "--depth=2"], 2, "shallow"),
        (["clone", "--filter=blob:none"], 3, None),
        (["clone", "--filter=tree:0"], 3, "partial clone"),
        (["worktree", "add", "--detach"], 3, None),
    ],
)
def test_kinds_of_repository(repo, tmp_path, analyse, words, commits, bound):
    repo.git("config", "uploadpack.allowFilter", "true")
    copy = tmp_path / 'a "copy"\\ 副本'
    repo.git(*words, *([repo.path.as_uri()] if words[0] == "clone" else []), copy)
    languages, hot_spots, authors, markers = analyse(copy)
    assert languages.summary == "Python leads by size, 70%"
    assert authors.summary == f"{commits} commits by 2 authors"
    assert markers.summary == "2 TODO, 1 FIXME"
    assert [bound in each for each in hot_spots.bounds] == ([True] if bound else [])


def test_a_sha256_repository_with_no_files(new_repo, analyse):
    repo = new_repo("nothing", "--object-format=sha256")
    repo.commit("Core team", "2024-01-02", {})
    assert [each.summary for each in analyse(repo.path)] == ["no files", "none", "1 commit by 1 author", "none"]


def test_the_default_is_the_repository_around_the_caller_if_it_has_commits(repo, new_repo, monkeypatch):
    (repo.path / "deep").mkdir()
    monkeypatch.chdir(repo.path / "deep")
    assert cloning.find(None).path == repo.path
    monkeypatch.chdir(new_repo("empty").path)
    assert cloning.find(None) is None


@pytest.mark.parametrize(("most", "bounds"), [(2, ["Only the newest 2 commits were counted."]), (3, [])])
def test_history_is_bounded(repo, analyse, monkeypatch, most, bounds):
    monkeypatch.setattr(analyses, "MOST_COMMITS", most)
    _, hot_spots, authors, _ = analyse(repo.path)
    assert hot_spots.rows[0] == ("-main.py", most, 1.0)
    assert authors.summary == f"{most} commits by 2 authors"
    assert hot_spots.bounds == authors.bounds == bounds


def test_output_is_bounded_and_a_cut_record_is_dropped(repo, analyse, monkeypatch):
    monkeypatch.setattr(git, "MOST_BYTES", 100)
    languages, *_ = analyse(repo.path)
    assert languages.rows == [("Python", 1, 700, 1.0)]
    assert "first 100 bytes" in languages.bounds[0]


def test_time_is_bounded(tmp_path, monkeypatch):
    (tmp_path / "git").write_text("#!/bin/sh\nprintf '2024-01-02 Core team\\0002024'\nexec sleep 30\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    monkeypatch.setattr(git, "MOST_SECONDS", 1)
    started = time.monotonic()
    authors = analyses.authors(tmp_path)
    assert time.monotonic() - started < 15
    assert authors.summary == "1 commit by 1 author"
    assert "within 1 s" in authors.bounds[0]
