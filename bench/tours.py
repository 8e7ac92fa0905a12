"""A command line for each verb, in an order in which each finds the state that it needs. A tour can be repeated."""

from typing import NamedTuple


class Step(NamedTuple):
    """`{name}` in the line or the pattern is what an earlier pattern caught under that name."""

    verb: str
    arguments: str
    prints: str  # a pattern that shows that the work was done
    timed: bool = True
    label: str = ""  # for the table, where the verb alone would mislead


def _prepare(verb: str, arguments: str, prints: str) -> Step:
    return Step(verb, arguments, prints, timed=False)


# `done` is a finished task in the middle of the board, with a parent, a run and a comment. `stranded` is an old
# ready one. The profile `echo` prints a greeting.
ONE_TASK = [
    Step("create", "'Fix the import' --assignee coder --parent {done}", r"(?P<task>t_\w+)"),
    _prepare("create", "'Check the import' --assignee echo", r"(?P<child>t_\w+)"),
    Step("link", "{task} {child}", "{child}"),
    Step("why", "{child}", "{task}"),
    Step("graph", "{child}", "{task}", label="`graph ID`"),
    Step("unlink", "{task} {child}", "{child}"),
    Step("run", "{child}", "1 done", label="`run ID`"),
    Step("wait", "{child}", "{child}"),
    Step("log", "{child}", "Hello"),
    Step("tail", "{child}", "completed"),
    Step("usage", "{child}", "{child}", label="`usage ID`"),
    Step("archive", "{child}", "Archived {child}"),
    Step("show", "{done}", "Kept the rows"),
    Step("runs", "{done}", "completed"),
    Step("context", "{task}", "Kept the rows"),
    Step("diagnostics", "--task {stranded}", "stranded_in_ready", label="`diagnostics --task ID`"),
    Step("assign", "{task} writer", "writer"),
    Step("reassign", "{task} coder", "coder"),
    Step("edit", "{task} --priority 5", "{task}"),
    Step("budget set", "{task} --runs 100", "100"),
    Step("budget unset", "{task}", "{task}"),
    Step("comment", "{task} 'Mind the time zones'", "{task}"),
    Step("attach", "{task} plan.yaml", r"as attachment (?P<attachment>\d+)"),
    Step("attachments", "{task}", "plan.yaml"),
    Step("attach-rm", "{attachment}", "Removed plan.yaml"),
    Step("block", "{task} 'Wait for the key'", "Blocked {task}"),
    Step("unblock", "{task}", "Unblocked {task}"),
    _prepare("block", "{task} 'Which format?'", "Blocked {task}"),
    Step("answer", "{task} 'The new one'", "{task}"),
    Step("claim", "{task}", "{task}"),
    Step("heartbeat", "{task}", "{task}"),
    Step("steer", "{task} 'Look at the parser'", "Steered {task}"),
    Step("reclaim", "{task}", "Reclaimed {task}"),
    Step("request-review", "{task} --summary 'Fixed it'", "{task}"),
    Step("request-changes", "{task} 'Add a test'", "{task}"),
    _prepare("request-review", "{task} --summary 'Added one'", "{task}"),
    Step("reopen-review", "{task}", "{task}"),
    _prepare("request-review", "{task} --summary 'Added two'", "{task}"),
    Step("approve", "{task}", "Approved {task}"),
    _prepare("create", "'Tidy up' --hold 'Not yet'", r"(?P<held>t_\w+)"),
    Step("promote", "{held}", "Promoted {held}"),
    Step("complete", "{held} --summary 'Tidied up'", "Completed {held}"),
    _prepare("create", "'Tidy up again'", r"(?P<spare>t_\w+)"),
    Step("cancel", "{spare}", "{spare}"),
]

WHOLE_BOARD = [
    Step("stats", "", r"done\W+\d"),
    Step("inbox", "", "no_profile"),
    Step("assignees", "", "tester"),
    Step("dispatch", "", "no usable profile"),
    Step("apply", "plan.yaml --name plan-{round}", r"new.*Write the report"),
    Step("swarm", "'Choose a queue' --worker scout:Costs --verifier critic --synthesizer writer", r"t_\w+"),
    _prepare("budget set", "--profile echo --runs 100", "100"),
    Step("budget list", "", "echo"),
    _prepare("budget unset", "--profile echo", "echo"),
    Step("pause", "", "Paused"),
    Step("resume", "", "Resumed"),
    _prepare("create", "'Daily brief' --schedule '0 9 1 1 *'", r"(?P<schedule>s_\w+)"),
    Step("schedules list", "", "{schedule}"),
    Step("schedules pause", "{schedule}", "Paused {schedule}"),
    Step("schedules resume", "{schedule}", "Resumed {schedule}"),
    Step("schedules rm", "{schedule}", "Removed {schedule}"),
]

# These read all that is open, or all that is stored.
SURVEYS = [
    Step("list", "", r"t_\w+"),
    Step("search", "export", r"t_\w+", label="The first `search`, which builds its index"),
    Step("search", "export", r"t_\w+", label="`search` for a word in every task"),
    Step("usage", "", "coder"),
    Step("graph", "", r"t_\w+"),
    Step("diagnostics", "", r"t_\w+"),
    Step("doctor", "", "default"),
]

HOME = [
    Step("init", "", "Home: "),
    Step("boards create", "side-{round}", "side-{round}"),
    Step("boards list", "", "side-{round}"),
    Step("boards show", "", "default"),
    Step("boards switch", "default", "default"),
    Step("boards rename", "default Main", "Main"),
    Step("boards set-default-workdir", "side-{round} ~", "side-{round}"),
    Step("boards rm", "side-{round}", "side-{round}"),
    Step("boards restore", "side-{round}", "side-{round}"),
    Step("profile create", "spare --lane command --command true", "spare"),
    Step("profile edit", "spare --max-in-progress 2", "spare"),
    Step("profile describe", "spare --text 'Does nothing'", "Described"),
    Step("profile show", "spare", "Does nothing"),
    Step("profile list", "", "spare"),
    Step("profile rm", "spare", "spare"),
    Step("profile install", "ops --lane claude", "Made profile ops"),
    _prepare("profile rm", "ops", "ops"),
    Step("profile test", "echo --yes", "echo works"),
    Step("mcp install", "claude --dry-run", "Would run", label="`mcp install --dry-run`"),
    Step("config set", "failure_limit 7", "7"),
    Step("config get", "failure_limit", "7"),
    Step("config show", "", r"failure_limit\W+7"),
    Step("config unset", "failure_limit", "failure_limit"),
    Step("completion", "bash", "complete "),
    Step("service install", "--dry-run", "serve", label="`service install --dry-run`"),
    Step("service uninstall", "", "No service is installed"),
]

DATA = [
    Step("export", "board.jsonl", r"Exported.* (?P<tasks>[\d,]+ tasks)"),
    Step("import", "board.jsonl --board copy", "Imported.* {tasks}"),
    Step("backup", "board.jsonl.gz", "Backed up.* {tasks}"),
    Step("restore", "board.jsonl.gz", "Restored.* {tasks}"),
    Step("gc", "--event-retention-days 0", r"Deleted [\d,]+ events"),
]

NOT_TIMED = {
    "serve": "It runs until it is stopped. The rows `hop`, `idle` and `pass` measure it.",
    "watch": "It follows the board until it is stopped.",
    "mcp": "It serves an agent for as long as that stays connected.",
    "shell": "It runs the other verbs for as long as a person types them.",
    "demo": "It works in a home of its own, whatever the board holds.",
}

PLAN = """\
tasks:
  - {key: costs, title: Compare the costs, assignee: researcher}
  - {key: write, title: Write the report, assignee: writer, parents: [costs]}
"""
