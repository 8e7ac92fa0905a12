"""Tools for agents that plan and route work: client agents and orchestrators."""

from typing import Annotated, Any

from pydantic import Field

from taskyard.board import Board
from taskyard.mcp.tools import Tool
from taskyard.model.records import JsonObject
from taskyard.model.states import Status

_MOST_ITEMS = 50


class Apply(Tool):
    """Create a graph of tasks, all or nothing. Applying the same plan again creates nothing twice."""

    needs = "route"
    tasks: Annotated[
        list[dict[str, Any]],
        Field(description="Each has key, title, assignee, body, parents (keys or ids); may have priority, workspace."),
    ]
    name: Annotated[str, Field(description="Identifies this plan. Use a new name for new work.")]
    dry_run: bool = False

    def run(self, board: Board) -> JsonObject:
        board.permit("route", "apply plans unless its profile is an orchestrator")
        applied = board.apply({"tasks": self.tasks}, self.dry_run, name=self.name)
        ids = {key: task.id or None for key, task in applied.tasks.items()}
        return {"ok": True, "task_ids": ids, "created": applied.created, "warnings": applied.warnings}


class Search(Tool):
    """Find tasks by the words in their text, comments and hand-offs."""

    needs = "route"
    only_reads = True
    query: str
    status: Status | None = None
    include_archived: bool = False
    limit: Annotated[int, Field(ge=1, le=_MOST_ITEMS)] = 10

    def run(self, board: Board) -> JsonObject:
        hits = board.search(self.query, status=self.status, archived=self.include_archived, limit=self.limit)
        found = [hit.as_json(board) for hit in hits]
        return {"hits": [{key: value for key, value in hit.items() if value and key != "body"} for hit in found]}


class Inbox(Tool):
    """List what waits for a person, with each question, and what looks wrong with the board."""

    needs = "route"
    only_reads = True

    def run(self, board: Board) -> JsonObject:
        items, problems = board.inbox(), board.diagnostics()
        return {
            "inbox": [item.as_json() for item in items[:_MOST_ITEMS]],
            "diagnostics": [problem.as_json() for problem in problems[:_MOST_ITEMS]],
            "truncated": max(len(items), len(problems)) > _MOST_ITEMS,
        }
