"""The tool with which a worker keeps notes for its profile's later tasks."""

from typing import Annotated

from pydantic import Field

from taskyard.board import Board, remembering
from taskyard.mcp.tools import Tool
from taskyard.model.records import JsonObject


class Remember(Tool):
    """Keep a lasting fact, such as a convention or a trap, for your later tasks. Not for progress or hand-offs."""

    needs = "work"
    note: Annotated[str | None, Field(description="One short fact that makes sense without this task.")] = None
    forget: Annotated[
        str | None, Field(description="Words from one old note to drop. With `note`, this replaces it.")
    ] = None

    def run(self, board: Board) -> JsonObject:
        return {"ok": True, "bytes_left": remembering.remember(board, self.note, forget=self.forget)}
