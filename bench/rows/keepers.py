"""The memory that Taskyard adds to each worker."""

import os
import shlex
from collections.abc import Iterator

import psutil

from bench import agents, report
from bench.measuring import check, wait_until
from bench.sides import Arena, Side

WORKERS = 50


def keeper_bytes(side: Side, count: int = WORKERS) -> list[int]:
    """Each keeper's resident memory, while all the workers run."""
    gate = side.home / "gate"
    os.mkfifo(gate)
    command = f'exec < {shlex.quote(str(gate))}; : > {shlex.quote(str(side.marks))}/"$KANBAN_TASK"; cat'
    side.command("profile", "create", "waiter", "--lane", "command", "--command", command, "--finish", "exit-code")
    side.command("config", "set", "max_in_progress", str(count))
    ids = side.call("independent", count=count, assignee="waiter")
    with side.fastest_dispatcher() as server:
        with gate.open("r+b", buffering=0):  # The workers read it until this closes.
            wait_until(
                lambda: len(list(side.marks.iterdir())) == count, lambda: f"Not all workers started:\n{side.output()}"
            )
            sizes = [each.memory_info().rss for each in _named(server.children(), "taskyard.dispatch.keeper", count)]
        side.command("wait", *ids, "--timeout", "60")
    side.check_done(ids, through=("claimed",))
    return sizes


def beside_an_agent(crew: agents.Crew) -> tuple[int, int]:
    """The resident memory of the attendant, and of the agent itself, while that waits for its model."""
    with crew.at_first_request():
        (attendant,) = _named(crew.processes(), "taskyard.dispatch.attendant", 1)
        (agent,) = _named(attendant.children(), "--output-format", 1)
        return attendant.memory_info().rss, agent.memory_info().rss


def _named(processes: list[psutil.Process], word: str, count: int) -> list[psutil.Process]:
    found = [process for process in processes if word in " ".join(process.cmdline())]
    check(len(found) == count, f"{len(found)} processes have {word} in their command line, not {count}.")
    return found


def row(arena: Arena) -> Iterator[report.Result]:
    yield report.memory(f"The largest keeper of {WORKERS} at once", max(keeper_bytes(arena.ours())), limit_mb=15)
    with agents.claude(arena.ours()) as crew:
        attendant, agent = beside_an_agent(crew)
    yield report.memory("The attendant of a Claude Code worker", attendant)
    yield report.memory("Claude Code itself", agent)
