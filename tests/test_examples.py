"""Each example, run by the commands of its README."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.yard import KANBAN

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[1] / "examples"
README = (EXAMPLES / "README.md").read_text()
SET_UP = re.search(r"```sh\n(.*?)```", README, re.DOTALL)[1]
COMMANDS = dict(re.findall(r"^## ([^\n]+)\n.*?```sh\n(.*?)```", README, re.DOTALL | re.MULTILINE))


@pytest.fixture
def follow(yard):
    def follow(heading):
        env = yard.env | {"PATH": f"{Path(KANBAN).parent}:{os.defpath}", "TMPDIR": str(yard.out)}
        done = subprocess.run(
            ["sh", "-ec", SET_UP + COMMANDS[heading]], cwd=EXAMPLES, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        (yard.home,) = yard.out.iterdir()
        assert {task.status for task in yard.board.list()} == {"done"}
        return done.stdout

    return follow


def test_every_plan_is_in_the_readme_and_says_where_an_agent_goes():
    for plan in EXAMPLES.glob("*.yaml"):
        assert f"kanban apply {plan.name}" in "".join(COMMANDS.values())
        assert re.search("assignee: .* # For (a )?real agent", plan.read_text())


def test_fan_out(follow):
    output = follow("Fan-out")
    for line in ("2026: 2 1013", "1000001: 101 9901", "600851475143: 71 839 1471 6857"):
        assert line in output


def test_pipeline(follow):
    assert "6 the,3 worker,2 task" in follow("Pipeline")


def test_quorum(follow, yard):
    assert "2 vote: no" in follow("Quorum")
    votes = {task.assignee: yard.board.runs(task.id)[0].summary for task in yard.board.list()}
    assert votes == {"calendar": "vote: no", "careful": "vote: no", "hasty": "vote: yes", "judge": "2 vote: no"}


def test_journal(follow, yard):
    assert "Europe/Paris" in follow("Journal")
    journal = (yard.root / "user/kanban-examples/journal/journal.md").read_text()
    assert re.findall(r"Entry \d", journal) == ["Entry 1", "Entry 2"]
    assert [each.cron for each in yard.board.schedules()] == ["0 9 * * 1-5"]


def test_human_in_the_loop(follow):
    output = follow("Human in the loop")
    assert re.search("release called.*It has a question.*Read draft.txt.*waits for release", output, re.DOTALL)
    assert output.endswith("Bluebird is out.\n")


def test_fleet(follow, yard):
    follow("Fleet")
    written = {path.parent.name: path.read_text() for path in yard.root.glob("user/kanban-examples/fleet/*/status.txt")}
    assert written == {f"site-{number:02}": f"site-{number:02} is up\n" for number in range(1, 51)}
