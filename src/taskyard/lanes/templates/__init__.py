"""Ready-made profiles. Each has its fields here, and its soul in the Markdown file of its name."""

from pathlib import Path

from taskyard.model import values

FIELDS: dict[str, dict[str, object]] = {
    "orchestrator": {
        "description": "Splits a large goal into tasks and routes them. Does none of the work.",
        "access": "board-only",
        "orchestrator": True,
    },
    "researcher": {"description": "Finds facts in documents, code and the web, and says where each came from."},
    "writer": {"description": "Writes and edits prose for a stated reader, from material that it is given."},
    "analyst": {"description": "Answers questions from data, and compares options, with figures that can be rerun."},
    "reviewer": {
        "description": "Checks another worker's result against its goal. Changes nothing.",
        "access": "read-only",
    },
    "ops": {"description": "Runs, inspects and repairs services, builds and deployments."},
    "coder": {"description": "Writes and fixes code, with tests, in a project's own style."},
    "tester": {"description": "Tries software as a user would, reproduces faults and writes tests for them."},
}


def load(name: str) -> dict[str, object]:
    """The fields for `Profiles.create`, without a lane."""
    name = values.one_of(name, "template", FIELDS)
    return FIELDS[name] | {"soul": Path(__file__).with_name(f"{name}.md").read_text(encoding="utf-8")}
