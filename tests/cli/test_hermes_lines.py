"""Command lines in the forms that Hermes Kanban's users type, with `hermes` dropped."""

import shlex

import pytest

LINES = """
init
boards list
boards create game-server --name "Game Server" --description "Modded server ops" --icon 🎮 --switch
--board game-server list
--board game-server create "Restart the server" --assignee ops
boards switch game-server
boards show
boards rename game-server "Game (Prod)"
boards rm game-server
boards create short-lived
boards rm short-lived --delete
create "nightly review" --assignee ops --idempotency-key nightly-2030-01-01 --json
create "audit" --assignee reviewer --skill security --skill code-review
create "monthly report" --assignee researcher --tenant acme --workspace dir:~/tenants/acme/data/
create "all of it" --body text --parent {a} --priority 3 --triage --max-runtime 2h --max-retries 3 --workspace scratch
create "daily brief" --assignee analyst --workspace dir:~/Vault/ --schedule "0 9 * * 1-5"
list --mine
list --assignee ops --status ready --tenant acme --archived --json
list --status ready --assignee null
show {a} --json
assign {a} writer
assign {a} none
link {a} {b}
unlink {a} {b}
claim {a} --ttl 600
heartbeat {a} --note "half way"
comment {a} "looks good" --author editor
block {a} "need input" --ids {b} {c}
unblock {a} {b} {c}
complete {a} --result shipped --summary "all tests pass" --metadata '{{"tests_run": 14}}'
complete {b} {c} --result "batch wrap"
archive {a} {b} {c}
tail {a}
runs {a} --json
context {a}
assignees --json
dispatch --dry-run --max 3 --failure-limit 2 --json
dispatch
stats --json
diagnostics
gc --event-retention-days 30 --log-retention-days 30
"""


@pytest.mark.slow
def test_each_line_works(yard):
    ids = {name: yard.board.create(name).id for name in "abc"}
    for line in LINES.strip().splitlines():
        yard(*shlex.split(line.format(**ids)))
    assert [yard.board.get(each).finished for each in ids.values()] == [True] * 3
    assert (len(yard.board.list()), len(yard.board.schedules())) == (4, 1)
