"""Driving the kernel directly: playing the dispatcher's part, and racing processes against each other."""

import subprocess
import sys
import textwrap

from taskyard.board.dispatching import DispatchBoard
from taskyard.config import settings as file
from taskyard.model.records import Ending


def add_profiles(board, *names, **fields):
    for name in names:
        board.home.profiles.create(name, {"command": "true", **fields}, {}, lambda profile: None)


def set_settings(board, **settings):
    for key, value in settings.items():
        file.write(board.home.config_file, key, value)


def dispatcher_of(board):
    """The same connection and clock, with the dispatcher's operations."""
    dispatcher = object.__new__(DispatchBoard)
    vars(dispatcher).update(vars(board))
    return dispatcher


def start(board):
    """Claim the next task as the dispatcher does. Gives the claim, and the board as its worker sees it."""
    claim = dispatcher_of(board).start_next()
    return claim, board.acting_as(claim.actor)


def exits(board, claim, outcome="crashed", **fields):
    dispatcher_of(board).settle(claim.run, Ending(outcome, **{"error": "boom", **fields}))
    return board.get(claim.task.id)


def kinds(board, task):
    return [event.kind for event in board.show(task.id).events]


def payload(board, task, kind):
    return [event.payload for event in board.show(task.id).events if event.kind == kind][-1]


def sql(board, statement, parameters=()):
    with board._databases.get(board.slug).transaction(write=True) as tx:
        return tx.rows(statement, parameters)


def in_processes(yard, count, source):
    """Start them all, release them together, and give each one's output."""
    source = "import sys; from taskyard import Board; print(flush=True); sys.stdin.read()\n" + textwrap.dedent(source)
    pipes = {"env": yard.env, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([sys.executable, "-c", source, str(number)], **pipes) for number in range(count)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
    outputs = [process.stdout.read() for process in processes]
    assert [process.wait() for process in processes] == [0] * count
    return outputs
