"""What every operation stands on: the actor, its permissions and fence, transactions, and finding tasks."""

import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache, wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Self, TypeVar

from taskyard.board.databases import Databases
from taskyard.config.home import Home, locate
from taskyard.host import rundir
from taskyard.model import actors, values, views
from taskyard.model.actors import Action, Actor
from taskyard.model.errors import Forbidden, InvalidInput, NotFound, StaleRun
from taskyard.model.records import JsonObject, Run, Task
from taskyard.model.states import Outcome
from taskyard.store import runs, tasks
from taskyard.store.database import Clock, Tx

if TYPE_CHECKING:
    from taskyard.board.admission import Admission

Parameters = ParamSpec("Parameters")
Operations = TypeVar("Operations", bound="Session")


class Session:
    def __init__(
        self,
        slug: str | None = None,
        home: str | os.PathLike[str] | None = None,
        *,
        actor: Actor | None = None,
        clock: Clock | None = None,
    ) -> None:
        """As `open`, but the database is first touched by the first operation."""
        self.home = Home(home)
        self._databases = Databases(self.home, clock)
        self.actor = actors.from_environment(os.environ)
        if self.actor.kind == "run" and os.path.realpath(self.home.path) == os.path.realpath(locate()):
            self.slug = self.home.current_slug().lower()
        else:
            self.actor, self.slug = actor or actors.PERSON, (slug or self.home.current_slug()).strip().lower()
        self._turn_to(slug or self.slug)

    @classmethod
    def open(
        cls,
        slug: str | None = None,
        home: str | os.PathLike[str] | None = None,
        *,
        actor: Actor | None = None,
        clock: Clock | None = None,
    ) -> Self:
        """Open a board: by default the current one in `$KANBAN_HOME`, which is created if need be.

        Inside a run, the board acts as that run, and the home's other boards are closed to it.
        """
        board = cls(slug, home, actor=actor, clock=clock)
        board.cursor()
        return board

    def on(self, slug: str) -> Self:
        """Another board of the home, for the same actor. Closing either closes both."""
        other = self._twin()
        other._turn_to(slug)
        return other

    def acting_as(self, actor: Actor) -> Self:
        """The same board and connection, with the narrower rights of a client agent or a run."""
        self.permit("manage", "act as someone else")
        other = self._twin()
        other.actor = actor
        return other

    def _twin(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def _turn_to(self, slug: str) -> None:
        self.dir = self.home.board_dir(slug)
        if self.actor.kind == "run" and self.dir.path.name != self.slug:
            raise Forbidden(f"A run sees only its own board, {self.slug}. Leave the board's name out.")
        self.slug = self.dir.path.name

    def cursor(self) -> int:
        """The id of the newest event. It changes whenever the board does."""
        with self._read() as tx:
            return tx.last["event"]

    def close(self) -> None:
        self._databases.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def workspace(self, task: Task) -> str:
        return self.dir.workspace(task)

    def as_json(self, task: Task) -> JsonObject:
        return views.task(task, self.workspace(task) if task.started_ms else task.workspace_path)

    def get(self, task_id: str | None = None) -> Task:
        """A task by its id, or a unique start of it in any case. In a run, its own task by default."""
        with self._read() as tx:
            return self._find(tx, task_id)

    def may(self, action: Action) -> bool:
        if action == "route" and self.actor.kind == "run":
            profile = self.home.profiles.find(self.actor.name)
            return profile is not None and profile.orchestrator
        return action in actors.ALLOWED[self.actor.kind]

    def permit(self, action: Action, doing: str) -> None:
        if not self.may(action):
            who = "A worker" if self.actor.kind == "run" else "A client agent"
            raise Forbidden(f"{who} may not {doing}. Ask a person to do it.")

    def _read(self) -> AbstractContextManager[Tx]:
        return self._databases.get(self.slug).transaction(write=False)

    def _write(self, action: Action, doing: str) -> AbstractContextManager[Tx]:
        """The one way to change a board, so no operation can leave out the permission or the fence."""

        def admit(tx: Tx) -> None:
            if self.actor.kind == "run":
                self._own_run(tx)
            self.permit(action, doing)

        return self._databases.get(self.slug).transaction(write=True, opened=admit, committed=self._announce)

    def _announce(self, tx: Tx) -> None:
        for run in tx.ended_runs:
            self._dismiss(run)
        if tx.changed:
            self.home.announce_change()

    def _admission(self, tx: Tx) -> "Admission":
        return _admission_class()(tx, self._databases, self.slug)

    def _dismiss(self, run: Run) -> None:
        """Tell an ended run's keeper. This needs no dispatcher, and one that is running repeats it."""
        self._tell_keeper(run, rundir.STOP if run.outcome == "reclaimed" else rundir.GRACE)

    def _tell_keeper(self, run: Run, order: bytes) -> None:
        if run.lane is not None:
            with suppress(OSError):  # The write is committed, and must not be reported as failed.
                self.dir.run_dir(run).tell(order)

    def _own_run(self, tx: Tx) -> Run:
        """The calling run, if it still owns its task."""
        actor = self.actor
        run = None if actor.run_id is None else runs.get(tx, actor.run_id)
        if run is None or not actor.claim_lock or (run.task_id, run.claim_lock) != (actor.task_id, actor.claim_lock):
            raise StaleRun(
                f"KANBAN_RUN_ID and KANBAN_CLAIM_LOCK are missing, or name no run of {actor.task_id}. "
                "Stop working and exit."
            )
        if run.outcome is not None:
            error = StaleRun(f"Run {run.id} has ended ({run.outcome}) and no longer owns {run.task_id}. Stop and exit.")
            error.outcome = run.outcome
            raise error
        return run

    def _find(self, tx: Tx, task_id: str | None) -> Task:
        if task_id is None and (task_id := self.actor.task_id) is None:
            raise InvalidInput("Name a task by its id. `kanban list` shows them.")
        spelled = values.label(task_id, "task id").lower()
        if task := tasks.get(tx, spelled):
            return task
        digits = spelled.removeprefix("t_")
        matches = tasks.ids_starting(tx, f"t_{digits}", 4) if re.fullmatch("[0-9a-f]{1,8}", digits) else []
        if len(matches) > 1:
            raise NotFound(f"{spelled} could be {', '.join(matches)} or more. Type more of it.", code="ambiguous_id")
        if not matches or (task := tasks.get(tx, matches[0])) is None:
            raise NotFound(f"There is no task {values.shown(task_id)} on board {self.slug}. Check the id.")
        return task

    def _find_own(self, tx: Tx, task_id: str | None) -> Task:
        """As `_find`, but a run may name only its own task."""
        task = self._find(tx, task_id)
        if self.actor.kind == "run" and task.id != self.actor.task_id:
            raise Forbidden(f"This run works on {self.actor.task_id}, not {task.id}. Comment on {task.id} instead.")
        return task

    def _note(self, text: object, what: str) -> str | None:
        """Optional free text, checked and without the actor's secrets."""
        checked = values.optional_text(text, what)
        return checked and self.actor.scrub(checked)

    def _required_note(self, text: object, what: str) -> str:
        return self.actor.scrub(values.required_text(text, what))

    def _signature(self, name: object, what: str) -> str:
        """The name to record. Only a person may give another than their own."""
        given = values.optional_label(name, what)
        if given not in (None, self.actor.name):
            self.permit("manage", f"set the {what}")
        return given or self.actor.name


@cache
def _admission_class() -> "type[Admission]":
    from taskyard.board.admission import Admission  # The frequent verbs need neither it nor the settings.

    return Admission


def repeatable(
    *outcomes: Outcome,
) -> Callable[
    [Callable[Concatenate[Operations, Parameters], Task]], Callable[Concatenate[Operations, Parameters], Task]
]:
    """Let a run repeat the call that ended it, harmlessly: it may never have seen the first reply."""

    def decorate(
        operation: Callable[Concatenate[Operations, Parameters], Task],
    ) -> Callable[Concatenate[Operations, Parameters], Task]:
        @wraps(operation)
        def call(self: Operations, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Task:
            try:
                return operation(self, *args, **kwargs)
            except StaleRun as stale:
                named = args[0] if args else kwargs.get("task_id")
                task = self.get(named if isinstance(named, str) else None) if stale.outcome in outcomes else None
                if task is None or task.id != self.actor.task_id or task.status == "running":
                    raise
                return task

        return call

    return decorate
