"""The `external` lane: its worker is started by someone else, and asks for work with `kanban claim --next`."""

from taskyard.config.profiles import Profile
from taskyard.lanes.base import Lane
from taskyard.model.errors import InvalidInput


class ExternalLane(Lane):
    def check(self, profile: Profile) -> None:
        if profile.command or profile.finish == "exit-code":
            raise InvalidInput(
                f"Profile {profile.name} is on the external lane, where the board starts nothing, so it takes neither "
                f"--command nor --finish exit-code. Its worker runs `kanban claim --next --assignee {profile.name}`."
            )
