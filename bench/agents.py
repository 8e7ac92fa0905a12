"""Each side's dispatcher with a real agent as its worker. Only the model is a stand-in, on loopback."""

import json
import queue
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import psutil

from bench import content
from bench.machine import HERMES_BIN
from bench.measuring import BenchError, wait_until
from bench.sides import Hermes, Side
from tests.support import agents, chat_wire
from tests.support.script import Call, Request, Say, Script, Usage

_PROFILE = "agent"
_COMPLETE = "kanban_complete"


class Crew:
    """A running dispatcher, and a model that has its agent complete each task at once."""

    def __init__(self, side: Side, server: psutil.Process, script: Script) -> None:
        self.side, self.server = side, server
        self._asked: queue.Queue[float] = queue.Queue()
        self._may_answer: queue.Queue[None] = queue.Queue()
        script.answer = self._answer

    def _answer(self, request: Request) -> tuple[Call | Say, Usage]:
        # An agent may also ask for such things as a title, with no tools on offer.
        if request.results or request.tool_named(_COMPLETE) not in request.tools:
            return Say("Done."), Usage(1000, 20)
        self._asked.put(time.time())
        self._may_answer.get()
        return Call(_COMPLETE, {"summary": content.SUMMARY}), Usage(1000, 20)

    @contextmanager
    def at_first_request(self) -> Iterator[float]:
        """Add a task, and give the seconds until its agent asked the model, which answers after the block."""
        ready_at, task_id = self.side.call("ready", assignee=_PROFILE)
        try:
            asked_at = self._asked.get(timeout=120)
        except queue.Empty:
            raise BenchError(self._trouble("never asked its model", task_id)) from None
        try:
            yield asked_at - self.side.dispatchable_at(task_id, ready_at)
        finally:
            self._may_answer.put(None)
        wait_until(lambda: not self.processes(), lambda: self._trouble("did not exit", task_id))
        self.side.check_done([task_id], through=("claimed",))

    def processes(self) -> list[psutil.Process]:
        """All that the dispatcher has started, and that still runs."""
        return [process for process in self.server.children(recursive=True) if _runs(process)]

    def _trouble(self, what: str, task_id: str) -> str:
        return f"{self.side.name}'s agent {what}:\n{self.side.output()}\n{self.side.command('log', task_id).output}"


def _runs(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def _as_yard(side: Side) -> SimpleNamespace:
    return SimpleNamespace(root=side.home, env=side.env)


@contextmanager
def claude(side: Side) -> Iterator[Crew]:
    with agents.claude(_as_yard(side)) as script:
        side.command("profile", "create", _PROFILE, "--lane", "claude", "--pass-env", "ANTHROPIC_API_KEY")
        with side.fastest_dispatcher() as server:
            yield Crew(side, server, script)


@contextmanager
def hermes(side: Hermes) -> Iterator[Crew]:
    with agents.scripted(_as_yard(side), HERMES_BIN / "hermes", chat_wire) as model:
        address = {"base_url": f"{model.url}/v1", "api_key": "dummy"}
        settings = {
            "model": {"provider": "custom", "default": "scripted", "context_length": 128_000, **address},
            "security": {"tirith_enabled": False, "allow_lazy_installs": False},
            "model_catalog": {"enabled": False},
        }
        (side.add_profile(_PROFILE) / "config.yaml").write_text(json.dumps(settings))
        side.command("init")
        # The wait for a tick is not counted, and a faster one would take processor time from the worker.
        with side.daemon(tick_seconds=1) as server:
            yield Crew(side, server, model.script)
