"""A run's changes to its profile's memory. The file is outside the board, but the fence is the same."""

from taskyard.board.session import Session
from taskyard.config.memory import Memory
from taskyard.model.errors import Forbidden, InvalidInput


def remember(board: Session, note: str | None = None, *, forget: str | None = None) -> int:
    """Add a note for the run's profile and tenant, drop one, or replace one. Gives the bytes left."""
    if board.actor.kind != "run":
        raise Forbidden("Only a worker has a memory. A person edits the files in the profile's memory/ folder.")
    note, forget = board._note(note, "note"), board._note(forget, "text to forget")
    if note is None and forget is None:
        raise InvalidInput("Give a note to keep, a part of one to forget, or both to replace it.")
    with board._read() as tx:
        run = board._own_run(tx)
        tenant = board._find(tx, run.task_id).tenant
    profiles = board.home.profiles
    memory = Memory(profiles.directory(profiles.get(run.profile or "").name), tenant)
    with memory.locked():
        # Checked under the file's lock, so that whatever a replacing run writes comes after this.
        with board._write("work", "remember"):
            pass
        return memory.change(note, forget)
