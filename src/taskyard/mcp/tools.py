"""The `kanban_*` tools. Each class is a tool's description and parameters; `run` calls the kernel."""

import base64
import io
import re
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from taskyard.board import Board
from taskyard.model import values
from taskyard.model.actors import Action
from taskyard.model.errors import InvalidInput
from taskyard.model.records import JsonObject, Task
from taskyard.model.states import Status

TOOLS: dict[str, type["Tool"]] = {}
_SHOWN_HISTORY = 50
_LISTED = (
    *("id", "title", "assignee", "status", "block_kind", "block_reason", "priority", "tenant"),
    *("workspace_kind", "workspace_path", "project_id", "created_by", "created_at", "started_at", "completed_at"),
    *("current_run_id", "model_override"),
)

OwnTask = Annotated[str | None, Field(description="Leave this out to mean your own task.")]
Summary = Annotated[
    str | None, Field(description="The result first; then what changed, how it was checked, what is left.")
]
Metadata = Annotated[dict[str, Any] | None, Field(description="Facts for programs, such as changed_files. No secrets.")]
Artifacts = Annotated[list[str], Field(description="Files to keep as attachments, relative to the workspace.")]


class Tool(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)

    needs: ClassVar[Action | None]  # None for a tool that anyone may use
    only_reads: ClassVar[bool] = False
    ends_the_run: ClassVar[bool] = False

    board: Annotated[str | None, Field(description="Leave this out to mean the current board.")] = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        TOOLS["kanban" + re.sub("([A-Z])", r"_\1", cls.__name__).lower()] = cls

    @classmethod
    def is_for(cls, board: Board) -> bool:
        return cls.needs is None or board.may(cls.needs)

    def run(self, board: Board) -> JsonObject:
        raise NotImplementedError


def ended(board: Board, task: Task) -> JsonObject:
    """The reply to a call that ends a run."""
    reply = {"ok": True, "task_id": task.id, "run_id": board.actor.run_id, "status": task.status}
    return reply | {"warnings": board.warnings(task), "next": "Your run has ended. Stop now."}


class Show(Tool):
    """Read a task: its goal, its parents' hand-offs, earlier attempts and the latest comments."""

    needs = None
    only_reads = True
    task_id: OwnTask = None

    def run(self, board: Board) -> JsonObject:
        details = board.show(self.task_id, last=_SHOWN_HISTORY)
        why = board.why(details.task.id)._asdict()
        return {"worker_context": board.context(details.task.id), "why": why, **board.details_json(details)}


class List(Tool):
    """List tasks, higher priority first and then older."""

    needs = "route"
    only_reads = True
    assignee: str | None = None
    status: Status | None = None
    tenant: str | None = None
    include_archived: bool = False
    limit: Annotated[int, Field(ge=1, le=200)] = 50
    offset: Annotated[int, Field(ge=0)] = 0

    def run(self, board: Board) -> JsonObject:
        found = board.list(
            status=self.status,
            assignee=self.assignee,
            tenant=self.tenant,
            archived=self.include_archived,
            limit=self.limit + 1,
            offset=self.offset,
        )
        rows = [self._row(board, task) for task in found[: self.limit]]
        truncated = len(found) > self.limit
        return {
            "tasks": rows,
            "count": len(rows),
            "limit": self.limit,
            "truncated": truncated,
            "next_limit": min(2 * self.limit, 200) if truncated and self.limit < 200 else None,
            "next_offset": self.offset + self.limit if truncated else None,
            "promoted": 0,
            "profiles": board.home.profiles.names(),
        }

    @staticmethod
    def _row(board: Board, task: Task) -> JsonObject:
        parents, children = board.links(task.id)
        whole = board.as_json(task)
        return {key: whole[key] for key in _LISTED} | {
            "block_reason": values.first_line(whole["block_reason"]) or None,
            "parents": parents,
            "children": children,
            "parent_count": len(parents),
            "child_count": len(children),
        }


class Complete(Tool):
    """End your run with the goal met, and leave a hand-off for the tasks that follow."""

    needs = "work"
    ends_the_run = True
    task_id: OwnTask = None
    summary: Summary = None
    metadata: Metadata = None
    result: Annotated[str | None, Field(description="One short line for listings.")] = None
    artifacts: Artifacts = Field(default_factory=list)
    created_cards: list[str] = Field(default_factory=list, description="The ids of tasks that you created.")

    def run(self, board: Board) -> JsonObject:
        if not (self.summary or "").strip() and not (self.result or "").strip():
            raise InvalidInput("Give a summary: it is all that the next reader will know of your work.")
        return ended(board, board.complete(**self.model_dump(exclude={"board"})))


class Block(Tool):
    """End your run with a question for a person. You are started again with the answer."""

    needs = "work"
    ends_the_run = True
    task_id: OwnTask = None
    reason: Annotated[str, Field(description="One question that can be answered without reading your work.")]
    kind: Annotated[
        Literal["needs_input", "dependency", "capability", "transient"] | None,
        Field(description="With dependency, the task waits for its unfinished parents and resumes by itself."),
    ] = None

    def run(self, board: Board) -> JsonObject:
        task = board.block(self.task_id, self.reason, kind=self.kind)
        return ended(board, task) | {"block_kind": task.block_kind if task.status == "blocked" else "dependency"}


class RequestReview(Tool):
    """End your run by handing your work to a reviewer, who gets your workspace."""

    needs = "work"
    ends_the_run = True
    task_id: OwnTask = None
    summary: Annotated[str, Field(description="What you changed, how you checked it, and where to look hardest.")]
    metadata: Metadata = None
    reviewer: Annotated[str | None, Field(description="Another profile. With none, a person reviews.")] = None
    artifacts: Artifacts = Field(default_factory=list)

    @classmethod
    def is_for(cls, board: Board) -> bool:
        return board.actor.kind == "run" and not board.get().in_review

    def run(self, board: Board) -> JsonObject:
        task = board.request_review(**self.model_dump(exclude={"board"}))
        return ended(board, task) | {"reviewer": task.assignee}


class RequestChanges(Tool):
    """End your review by sending the work back to its implementer."""

    needs = "work"
    ends_the_run = True
    task_id: OwnTask = None
    reason: Annotated[str, Field(description="All that must change: where, what you saw, and what should happen.")]

    @classmethod
    def is_for(cls, board: Board) -> bool:
        return board.actor.kind == "run" and board.get().in_review

    def run(self, board: Board) -> JsonObject:
        return ended(board, board.request_changes(self.task_id, self.reason))


class Heartbeat(Tool):
    """Show that you are still working. Call it at least once an hour."""

    needs = "work"
    task_id: OwnTask = None
    note: Annotated[str | None, Field(description="A few words on your progress.")] = None

    def run(self, board: Board) -> JsonObject:
        return {"ok": True, "task_id": board.heartbeat(self.task_id, note=self.note).id}


class Comment(Tool):
    """Add a lasting note to a task's thread. Its next worker reads it."""

    needs = "contribute"
    task_id: OwnTask = None
    body: str

    def run(self, board: Board) -> JsonObject:
        comment = board.comment(self.task_id, self.body)
        return {"ok": True, "task_id": comment.task_id, "comment_id": comment.id}


class Create(Tool):
    """Add a task for a profile. It starts once all of its parents are done."""

    needs = "contribute"
    title: str
    assignee: Annotated[str, Field(description="The name of a profile that exists.")]
    body: Annotated[
        str | None, Field(description="All that its worker needs: the goal, and how to tell it is met.")
    ] = None
    parents: list[str] = Field(default_factory=list, description="Tasks to wait for. It reads their hand-offs.")
    tenant: str | None = None
    priority: Annotated[int, Field(description="Higher goes first.")] = 0
    workspace_kind: Literal["scratch", "dir"] | None = None
    workspace_path: Annotated[str | None, Field(description="An absolute path, for a dir workspace.")] = None
    shared: Annotated[bool, Field(description="Let it run beside other shared tasks in that directory.")] = False
    triage: Annotated[bool, Field(description="Park it as a rough idea.")] = False
    initial_status: Annotated[
        Literal["running", "blocked"] | None, Field(description="With blocked, it is held until a person releases it.")
    ] = None
    idempotency_key: Annotated[str | None, Field(description="A second call with this key creates nothing.")] = None
    max_runtime_seconds: int | None = None
    max_retries: int | None = None
    skills: list[str] = Field(default_factory=list)
    reviewer: str | None = None
    model: str | None = None
    scheduled_at: Annotated[str | None, Field(description="An ISO 8601 time before which it does not start.")] = None

    def run(self, board: Board) -> JsonObject:
        renamed = {"board", "workspace_kind", "workspace_path", "initial_status", "max_runtime_seconds"}
        kind = self.workspace_kind or ("dir" if self.workspace_path else "scratch")
        task = board.create(
            workspace=f"{kind}:{self.workspace_path}" if self.workspace_path else kind,
            hold="It waits for a person's approval." if self.initial_status == "blocked" else None,
            max_runtime=self.max_runtime_seconds,
            **self.model_dump(exclude=renamed),
        )
        reply = {"ok": True, "task_id": task.id, "status": task.status, "subscribed": False}
        return reply | {"gated": task.open_parents > 0, "warnings": board.creation_warnings(task)}


class Link(Tool):
    """Make the child wait until the parent is done."""

    needs = "contribute"
    parent_id: str
    child_id: str

    def run(self, board: Board) -> JsonObject:
        link = board.link(self.parent_id, self.child_id)
        reply = {"ok": True, "parent_id": link.parent.id, "child_id": link.child.id}
        return reply | {"gated": link.gated, "warnings": board.warnings(link.child)}


class Unblock(Tool):
    """Let a blocked task go on. Comment first with what it needs to know."""

    needs = "route"
    task_id: str

    def run(self, board: Board) -> JsonObject:
        task = board.unblock(self.task_id)
        return {"ok": True, "task_id": task.id, "status": task.status}


class Attach(Tool):
    """Keep a file with a task. Give `content` for text, or `content_base64` for other bytes."""

    needs = "contribute"
    task_id: OwnTask = None
    filename: str
    content: str | None = None
    content_base64: str | None = None
    content_type: str | None = None

    def run(self, board: Board) -> JsonObject:
        added = board.attach(
            self.task_id, io.BytesIO(self._bytes()), name=self.filename, content_type=self.content_type
        )
        return {"ok": True, "task_id": added.task_id, "attachment_id": added.id, **board.attachment_json(added)}

    def _bytes(self) -> bytes:
        if (self.content is None) == (self.content_base64 is None):
            raise InvalidInput("Give either content or content_base64.")
        if self.content is not None:
            return self.content.encode(errors="replace")
        try:
            return base64.b64decode("".join((self.content_base64 or "").split()), validate=True)
        except ValueError as error:
            raise InvalidInput(f"content_base64 is not Base64: {error}.") from None


class Attachments(Tool):
    """List a task's files, with the path at which to read each."""

    needs = None
    only_reads = True
    task_id: OwnTask = None

    def run(self, board: Board) -> JsonObject:
        task = board.get(self.task_id)
        return {
            "ok": True,
            "task_id": task.id,
            "attachments": list(map(board.attachment_json, board.attachments(task.id))),
        }
