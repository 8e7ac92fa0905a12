"""`kanban init`, with a stub for the agent that would leave a mark if it were started."""

import pytest

from tests.support.agents import DUMMY_KEY, put_on_path


@pytest.fixture
def with_claude(yard):
    mark = yard.out / "started"
    put_on_path(yard, "claude", f"echo \"$@\" >> '{mark}'")
    yield yard
    assert not mark.exists()


def passed_keys(yard):
    return yard.board.home.profiles.get("claude").pass_env


def test_it_makes_a_profile_and_prints_the_next_command(with_claude):
    said = with_claude("init").stdout

    assert with_claude.board.home.profiles.get("claude").lane == "claude"
    assert "--assignee claude" in said
    assert "kanban run" in said
    assert "No login or API key was found. Run `claude` once" in said
    assert passed_keys(with_claude) == ()


@pytest.mark.parametrize(
    ("file", "text", "env"),
    [
        ("user/.claude/.credentials.json", "{}", {}),
        ("user/.claude.json", '{"oauthAccount": {}}', {}),
        ("elsewhere/.credentials.json", "{}", {"CLAUDE_CONFIG_DIR": "{root}/elsewhere"}),
        ("user/.claude.json", "{}", {"CLAUDE_CODE_OAUTH_TOKEN": "dummy-login"}),
    ],
    ids=["credentials file", "keychain", "own config directory", "token"],
)
def test_with_a_login_it_passes_no_key(with_claude, file, text, env):
    path = with_claude.root / file
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    env = {name: value.format(root=with_claude.root) for name, value in env.items()}

    said = with_claude("init", env=env | {"ANTHROPIC_API_KEY": DUMMY_KEY}).stdout

    assert "It uses your login." in said
    assert passed_keys(with_claude) == ()


def test_with_no_login_it_names_the_key_and_says_who_pays(with_claude):
    (with_claude.root / "user/.claude.json").write_text('{"numStartups": 3}')

    said = with_claude("init", env={"ANTHROPIC_API_KEY": DUMMY_KEY}).stdout

    assert "passed ANTHROPIC_API_KEY: its runs are billed to that key" in said
    assert passed_keys(with_claude) == ("ANTHROPIC_API_KEY",)
    assert DUMMY_KEY not in said
    assert not [
        file for file in with_claude.home.rglob("*") if file.is_file() and DUMMY_KEY.encode() in file.read_bytes()
    ]


def test_a_second_init_changes_nothing(with_claude):
    with_claude("init")
    with_claude("profile", "edit", "claude", "--model", "mine")
    task = with_claude.board.create("Kept")
    file = with_claude.board.home.profiles.file("claude")
    before = file.read_text()

    (agent,) = with_claude.json("init", env={"ANTHROPIC_API_KEY": DUMMY_KEY})["agents"]

    assert agent["created"] is False
    assert file.read_text() == before
    assert with_claude.board.list() == [task]


def test_with_no_agent_it_says_how_to_make_a_worker(yard):
    said = yard("init", env={"PATH": str(yard.out)}).stdout

    assert "No agent was found on PATH" in said
    assert "kanban profile create" in said
    assert "--lane builtin" in said
    assert yard.board.home.profiles.names() == []
