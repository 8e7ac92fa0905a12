"""The Markdown report, built from tasks as `kanban show --json` gives them. It never reads the repository."""

import re
from collections.abc import Iterator, Sequence

from taskyard.host.terminal import printable
from taskyard.model.records import JsonObject

_BAR_WIDTH = 20


def build(subject: str, parents: Sequence[JsonObject]) -> str:
    blocks = [f"# Report on {_literal(subject)}", *(block for parent in parents for block in _section(parent))]
    history = [
        (each["task"]["id"], each["task"]["title"], ", ".join(run["outcome"] for run in each["runs"]))
        for each in parents
    ]
    blocks += [
        "## How this was made",
        "Each section is the hand-off of one task. The demo staged one crash and one question.",
        _table(("Task", "Title", "Runs"), history),
    ]
    return "\n\n".join(blocks) + "\n"


def _section(parent: JsonObject) -> Iterator[str]:
    finding = parent["runs"][-1]["metadata"]
    yield f"## {parent['task']['title']}"
    yield finding["lead"]
    questions = [run["summary"] for run in parent["runs"] if run["outcome"] == "blocked"]
    if questions and parent["comments"]:
        yield f"The worker asked {_literal(questions[-1])} and was told {_literal(parent['comments'][-1]['body'])}."
    if finding["rows"]:
        yield _table(finding["columns"], finding["rows"])
    yield from (f"> **Bounded.** {bound}" for bound in finding["bounds"])


def _table(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    rule = ["--:" if isinstance(value, int) else "---" for value in rows[0]]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (columns, rule, *(map(_cell, row) for row in rows)))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{'█' * round(value * _BAR_WIDTH)} {value:.0%}".lstrip()
    return f"{value:,}" if isinstance(value, int) else _literal(str(value)).replace("|", "\\|")


def _literal(text: str) -> str:
    """A code span, so that a name is never read as Markdown or HTML."""
    text = " ".join(printable(text).split()) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
