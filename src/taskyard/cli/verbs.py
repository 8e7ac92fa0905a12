"""The table of verbs, and what a verb is given."""

from argparse import Namespace
from collections.abc import Callable, Iterable
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

from taskyard.board import Board
from taskyard.cli.console import Console
from taskyard.model.errors import StorageError, TaskyardError
from taskyard.model.records import Task

# For each heading of `kanban --help`: the modules, and the verbs in each. `profile create` is `profile_create`.
GROUPS: dict[str, dict[str, str]] = {
    "Start": {"demo": "demo", "setup": "init"},
    "Add work": {"creating": "create, link, unlink, assign", "planning": "apply, swarm"},
    "Run it": {"running": "run, serve, dispatch", "steering": "pause, resume"},
    "Look": {
        "looking": "list, show, why, runs, context, stats",
        "following": "log, tail, watch, wait",
        "finding": "inbox, search, graph, diagnostics, assignees",
    },
    "Step in": {
        "steering": "answer, steer, comment, block, unblock, edit, promote, reassign, reclaim, cancel, archive",
        "reviewing": "approve, request-changes, reopen-review",
    },
    "Work on a task": {"working": "claim, heartbeat, complete, mcp", "reviewing": "request-review"},
    "Spending": {"spending": "usage, budget list, budget set, budget unset"},
    "Files": {"attaching": "attach, attachments, attach-rm"},
    "Schedules": {"schedules": "schedules list, schedules pause, schedules resume, schedules rm"},
    "Boards": {
        "boards": "boards list, boards create, boards switch, boards show, boards rename, boards rm, boards restore, "
        "boards set-default-workdir"
    },
    "Keep data": {"keeping": "backup, restore, export, import, gc"},
    "Set up": {
        "profiles": "profile create, profile list, profile show, profile edit, profile describe, profile rm",
        "onboarding": "profile install, profile test, mcp install",
        "setup": "config show, config get, config set, config unset",
        "doctor": "doctor",
        "shell": "shell",
        "completion": "completion",
        "service": "service install, service uninstall",
    },
}
MODULES = {name: module for group in GROUPS.values() for module, names in group.items() for name in names.split(", ")}
ALIASES = {
    "ls": "list",
    "diag": "diagnostics",
    "profile ls": "profile list",
    "schedules ls": "schedules list",
    "boards ls": "boards list",
    "boards new": "boards create",
    "boards use": "boards switch",
    "boards current": "boards show",
    "boards remove": "boards rm",
    "boards delete": "boards rm",
}


class Call:
    """One invocation: where to write, and the board that was asked for."""

    def __init__(self, out: Console, slug: str | None) -> None:
        self.out = out
        self.slug = slug

    @cached_property
    def board(self) -> Board:
        return Board(self.slug)

    def __enter__(self) -> "Call":
        return self

    def __exit__(self, *_: object) -> None:
        if "board" in vars(self):
            self.board.close()

    def report(self, task: Task, text: str, warnings: Iterable[str] = (), **more: object) -> None:
        """Say what happened to one task."""
        warnings = list(warnings)
        self.out.result(self.board.as_json(task) | more | {"warnings": warnings}, text)
        self.out.warn(*warnings)

    def each(self, task_ids: Iterable[str | None], change: Callable[[Any], Task], did: str) -> int:
        """Change several tasks: report each failure, do the rest, and exit 1 if any failed."""
        changed, failed = [], False
        for task_id in task_ids:
            try:
                changed.append(task := change(task_id))
            except StorageError:
                raise
            except TaskyardError as error:
                self.out.error(error)
                failed = True
                continue
            if not self.out.as_json:
                plain = task.status in (did.lower(), "done")
                self.out.line(f"{did} {task.id}" + ("" if plain else f" ({task.status})"))
            if task.status == "blocked":
                self.out.warn(*self.board.warnings(task))
        if self.out.as_json and changed:
            self.out.json([self.board.as_json(task) for task in changed])
        return int(failed)


Handler = Callable[[Call, Namespace], int | None]
Argument = tuple[tuple[str, ...], dict[str, Any]]


class Verb(NamedTuple):
    run: Handler
    arguments: tuple[Argument, ...]
    examples: str

    @property
    def description(self) -> str:
        return "\n".join(line.removeprefix("    ") for line in (self.run.__doc__ or "").strip().splitlines())


def arg(*names: str, **options: Any) -> Argument:
    return names, options


def flag(name: str, help: str) -> Argument:
    return arg(name, action="store_true", help=help)


def verb(*arguments: Argument, examples: str) -> Callable[[Handler], Verb]:
    """Declare a verb. Its docstring is its help."""
    return lambda handler: Verb(handler, arguments, examples)


def load(name: str) -> Verb:
    module = import_module(f"taskyard.cli.{MODULES[name]}")
    attribute = name.replace(" ", "_").replace("-", "_")
    # A trailing underscore keeps a verb from hiding a builtin, as `list` would.
    found: Verb = getattr(module, f"{attribute}_", None) or getattr(module, attribute)
    return found


TASK = arg("task_id", metavar="ID", help="a task's id, or a unique start of it")
TASKS = arg("task_ids", metavar="ID", nargs="+", help="one or more tasks")
OWN_TASK = arg("task_id", metavar="ID", nargs="?", help="a task's id; in a run, its own task by default")
FRESH = flag("--fresh", "start the agent in a new conversation, not in the one that it had")
TIMEOUT = arg("--timeout", metavar="S", help="give up with exit code 124 after this long, such as 90 or 30m")
