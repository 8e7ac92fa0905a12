"""Playing the dispatcher's part against the kernel, with no processes."""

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
