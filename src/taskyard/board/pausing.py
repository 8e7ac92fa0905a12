"""Pausing a board or a profile. Work that is running goes on; nothing new starts."""

from collections.abc import Sequence

from taskyard.board.session import Session
from taskyard.model import values
from taskyard.model.errors import StorageError
from taskyard.model.records import Pause
from taskyard.store import pauses
from taskyard.store.database import Tx


class Pausing(Session):
    def pause(self, profile: str | None = None, *, reason: str | None = None) -> Pause:
        """Stop starting work on this board, or for one profile on every board of the home."""
        name = "" if profile is None else self.home.profiles.get(profile).name
        reason = values.optional_label(reason, "reason", 1000) or f"{self.actor.name} paused it"
        with self._write("manage", "pause work") as tx:
            return pause(tx, Pause(name, reason, tx.now, None))

    def resume(self, profile: str | None = None) -> bool:
        """Lift the board's pause, or a profile's, whatever caused it. Tells whether there was one."""
        if profile is None:
            return self._lift("")
        name = values.slug(profile, "profile name")
        lifted = self._lift(name)
        for slug in self.home.slugs():
            try:
                lifted |= self.on(slug)._lift(name)
            except StorageError:
                continue  # A board that cannot be read pauses nothing.
        return lifted

    def pauses(self) -> list[Pause]:
        """The pauses that hold for this board now."""
        with self._read() as tx:
            return list(self._admission(tx).pauses.values())

    def _lift(self, name: str) -> bool:
        with self._write("manage", "resume work") as tx:
            if all(each.profile != name for each in pauses.in_force(tx)):
                return False
            pauses.delete(tx, name)
            tx.record(None, "resumed", {"profile": name or None})
            return True


def pause(tx: Tx, new: Pause, sharing: Sequence[str] = ()) -> Pause:
    """Alerts once: a pause that is in force is only ever made longer. `sharing` are paused with it."""
    in_force = {each.profile: each for each in pauses.in_force(tx)}
    for name in sharing:
        if name not in in_force or not in_force[name].outlasts(new):
            pauses.put(tx, new._replace(profile=name, reason=f"{new.profile}, whose quota it shares, met a rate limit"))
    old = in_force.get(new.profile)
    if old is not None and old.outlasts(new):
        return old
    pauses.put(tx, new)
    if old is None or new.until_ms is None:
        payload = {"profile": new.profile or None, "reason": new.reason, "until": new.until_ms and new.until_ms // 1000}
        tx.record(None, "paused", {**payload, "shared_with": list(sharing)} if sharing else payload)
    return new
