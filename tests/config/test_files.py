"""Settings and profiles as people really save them."""

import pytest

from taskyard import BadFile
from taskyard.config.home import Home


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.mark.parametrize(
    "saved",
    [
        b"max_runtime: 1h30m\nreview_dispatch: false\ndefault_assignee: no\n",
        b"\xef\xbb\xbfmax_runtime: 5400\r\nreview_dispatch: no\r\ndefault_assignee: 'No'\r\n",
        b"---\n# limits\nmax_runtime:   '90m'   # long\n\nreview_dispatch: Off\ndefault_assignee: no\nmax_runs:",
    ],
)
def test_settings_mean_the_same_however_they_are_saved(home, saved):
    home.config_file.write_bytes(saved)
    settings = home.settings
    assert (settings.max_runtime, settings.review_dispatch, settings.default_assignee) == (5400, False, "no")
    assert settings.max_runs == 20


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"max_runs: 3\nmax_run: 4\n", "line 2: Unknown setting 'max_run'. Did you mean max_runs"),
        (b"max_runs: 3\n\nmax_runs: 4\n", "line 3: max_runs is already set on line 1"),
        (b"\nmax_runs: [3]\n", "line 2: max_runs must be a whole number"),
        (b"max_runs: 3\n\tfailure_limit: 1\n", "line 2"),
        (b"max_runs:3\n", "space after the colon"),
        (b"kanban:\n  max_runs: 3\n", "line 1: Unknown setting 'kanban'"),
        (b"permitted_dirs: [work]\n", "relative"),
        (b"a: &a [*a]\n", "refers to itself"),
        ("max_runs: 3".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_mistake_is_reported_with_file_line_and_cause(home, saved, message):
    home.config_file.write_bytes(saved)
    with pytest.raises(BadFile, match=f"config.yaml.*{message}"):
        home.settings  # noqa: B018


def test_a_dot_env_file_is_read_literally_and_a_bad_line_is_named_but_not_quoted(home):
    home.profiles.create("w", {"command": "true"}, {}, lambda profile: None)
    path = home.profiles.file("w").with_name(".env")
    path.write_bytes(b"\xef\xbb\xbfA=1\r\n# note\r\nexport B = 'two words'\r\nC=p$ss${HOME}\r\n")
    assert home.profiles.variables("w") == {"A": "1", "B": "two words", "C": "p$ss${HOME}"}
    path.write_text("A=1\n\n\nxyzzy plugh\n")
    with pytest.raises(BadFile, match=r"\.env, line 4: expected NAME=value\.$"):
        home.profiles.variables("w")
