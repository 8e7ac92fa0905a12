"""The attendant: the worker process of every agent lane.

It takes the agent through its turns, writes the transcript and reports usage. It needs no dispatcher, so
reminders, steering and budgets hold while none is running. Its keeper stops it like any worker.
"""

import json
import os
import select
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from taskyard import lanes
from taskyard.board import continuity
from taskyard.board.attending import AttendantBoard
from taskyard.config.profiles import Profile
from taskyard.host import doorbell, processes
from taskyard.host.rundir import RunDir
from taskyard.lanes import guidance, transcript
from taskyard.lanes.agent import AgentLane, Server, Turn, TurnEnd
from taskyard.lanes.transcript import Entry
from taskyard.model.errors import StaleRun, TaskyardError
from taskyard.model.records import JsonObject, Usage

REMINDERS = 2


class Attendant:
    """It is also the `Observer` of each turn."""

    def __init__(self, board: AttendantBoard, run_dir: RunDir, brief: JsonObject) -> None:
        self.board = board
        self.dir = run_dir
        self.brief = brief
        self.profile = Profile(**brief["profile"])
        lane = lanes.get(self.profile.lane)
        assert isinstance(lane, AgentLane)
        self.lane = lane
        self.run = board.get_run(board.actor.run_id or 0)
        self.conversation = self.run.session if lane.resumes else None
        self.before = continuity.used_before(board.runs(), self.run)  # by this conversation, before this turn
        self.turns: list[Usage] = []
        self.this_turn: Usage | None = None
        self.model_spoke = self.steered = self.lacks_tools = False
        self.interrupt: Callable[[], None] | None = None
        self.lock = threading.RLock()
        self.interrupting = threading.Lock()

    def attend(self, context: str) -> TurnEnd:
        threading.Thread(target=self._await_steering, args=[doorbell.listen(self.dir.steering)], daemon=True).start()
        prompt, reminders = guidance.resuming(context) if self.conversation else context, 0
        while True:
            resumed = self.conversation is not None
            end = self._take_turn(prompt)
            if self.board.get_run(self.run.id).outcome is not None:
                return end
            if self.lacks_tools or (end.failure == "spawn_failed" and self._server_failed()):
                return TurnEnd("spawn_failed", self._why_no_tools(), end.exit_code)
            if self.steered:
                self.steered = False
                prompt = self._steering_prompt()
            elif resumed and not self.model_spoke and end.failure in ("crashed", "spawn_failed"):
                self.entry(Entry("note", "The conversation could not be continued, so a new one starts"))
                self.conversation, self.before, prompt = None, Usage(), self.board.context()
            elif end.failure is None and self.profile.finish == "tool" and self.conversation and reminders < REMINDERS:
                reminders += 1
                self.entry(
                    Entry("note", f"The agent stopped without ending its run: reminder {reminders} of {REMINDERS}")
                )
                prompt = guidance.REMINDER
            else:
                return end

    def _take_turn(self, prompt: str) -> TurnEnd:
        Path(self.dir.tools_listed).unlink(missing_ok=True)
        with self.interrupting:  # An interruption that is still stopping the last turn must not reach this one.
            self.model_spoke, self.interrupt = False, _stop_the_agent
        secrets = {name: os.environ[name] for name in os.environ.get("KANBAN_SECRETS", "").split()}
        turn = Turn(
            prompt=prompt,
            system=self.brief["system"],
            session=self.conversation,
            before=self.before,
            profile=self.profile,
            model=self.run.model,
            server=Server(self.dir.server, secrets),
            directory=Path(self.dir.path),
            state=self.board.dir.conversations / self.run.task_id,
            readable=[Path(path) for path in self.brief["readable"]],
            cost_left=self.board.cost_left(),
        )
        try:
            end = self.lane.take_turn(turn, self)
        except OSError as error:
            end = TurnEnd("spawn_failed", f"{error.strerror or error}: {error.filename or ''}".rstrip(": "), 127)
        except TaskyardError as error:
            end = TurnEnd("spawn_failed", str(error), 1)
        self.interrupt = None
        if end.failure and not (self.steered or self.lacks_tools):
            self.entry(Entry("error", end.words))
        if self.this_turn is not None:
            self.entry(Entry("usage", f"Used {self.this_turn.spelled()}"))
            self.turns.append(self.this_turn)
            self.before, self.this_turn = Usage.total([self.before, self.this_turn]), None
        return end

    def _await_steering(self, pipe: int) -> None:
        while select.select([pipe], [], [])[0]:
            os.read(pipe, 1 << 16)
            self.steered = True
            self._interrupt()

    def _interrupt(self) -> None:
        with self.interrupting:
            if self.interrupt is not None:
                self.interrupt()

    def _steering_prompt(self) -> str:
        self.entry(Entry("note", "Interrupted with a message"))
        unread = self.board.unread_comments()
        if self.conversation is None:
            return self.board.context()
        # A tool's reply may have carried the message, just as the interruption cut that reply off.
        return guidance.steering(unread or list(filter(None, [self.board.latest_word()])))

    def _server_failed(self) -> bool:
        """An agent that will not start without the server does not pass on what the server said."""
        errors = Path(self.dir.server_errors)
        return errors.exists() and errors.stat().st_size > 0 and not os.path.exists(self.dir.tools_listed)

    def _why_no_tools(self) -> str:
        errors = Path(self.dir.server_errors)
        said = errors.read_text(encoding="utf-8", errors="replace").strip()[-600:] if errors.exists() else ""
        words = "The agent had no board tools, because " + (
            f"`kanban mcp` did not start: {said}" if said else "it did not load them from `kanban mcp`."
        )
        self.entry(Entry("error", words))
        return words

    def raw(self, line: str) -> None:
        self._print(line.replace(transcript.MARK, "").rstrip("\n") + "\n")

    def entry(self, entry: Entry) -> None:
        # Masked before it is cut: the keeper would not know half of a secret.
        self._print(transcript.encode(entry._replace(text=self.board.actor.scrub(entry.text))))
        if entry.kind in ("text", "tool_call") and not self.model_spoke:
            self.model_spoke = True
            if self.lane.uses_server and not os.path.exists(self.dir.tools_listed):
                self.lacks_tools = True
                threading.Thread(target=self._interrupt, daemon=True).start()

    def session(self, session: str) -> None:
        if self.lane.resumes and session != self.conversation:
            self.conversation = session
            self._report()

    def usage(self, usage: Usage) -> None:
        if usage != self.this_turn:
            self.this_turn = usage
            self._report()

    def denied(self, request: str) -> None:
        self.entry(Entry("note", f"Refused, as beyond the profile's access: {request}"))
        with suppress(TaskyardError):  # The transcript has it, and the refusal stands either way.
            self.board.report_denial(_storable(request))

    def on_interrupt(self, interrupt: Callable[[], None]) -> None:
        self.interrupt = interrupt

    def _report(self) -> None:
        with self.lock:
            used = [*self.turns, *filter(None, [self.this_turn])]
            try:
                self.board.report(self.conversation, Usage.total(used) if used else None)
            except TaskyardError as error:  # The next report carries these figures too.
                self.entry(Entry("note", f"Usage could not be recorded: {error}"))

    def _print(self, text: str) -> None:
        with self.lock:
            sys.stdout.buffer.write(text.encode(errors="replace"))
            sys.stdout.buffer.flush()


def _stop_the_agent() -> None:
    tree = processes.descendants({os.getpid()})
    processes.stop(lambda: set(filter(processes.is_running, tree)), time.sleep)


def _storable(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()


def main() -> None:
    run_dir = RunDir(sys.argv[1])
    brief = json.loads(Path(run_dir.brief).read_bytes())
    end = TurnEnd()
    with AttendantBoard() as board, suppress(StaleRun):
        end = Attendant(board, run_dir, brief).attend(sys.stdin.buffer.read().decode())
        words = board.actor.scrub(_storable(end.words))[-4096:].strip()
        Path(run_dir.verdict).write_text(json.dumps(end._replace(words=words)._asdict()), encoding="utf-8")
    sys.exit(end.exit_code if end.exit_code >= 0 else 128 - end.exit_code)


if __name__ == "__main__":
    main()
