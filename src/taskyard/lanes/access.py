"""Saying plainly when a lane cannot hold a worker to its profile's access."""

from taskyard import lanes
from taskyard.config.profiles import Profile
from taskyard.model.errors import TaskyardError


def is_enforced(profile: Profile) -> bool:
    """A lane that cannot be loaded enforces nothing."""
    try:
        return profile.access in lanes.get(profile.lane).enforces
    except TaskyardError:
        return False


def spelled(profile: Profile) -> str:
    return profile.access if is_enforced(profile) else f"{profile.access} (not enforced)"


def warnings(profile: Profile) -> list[str]:
    if is_enforced(profile):
        return []
    return [f"{profile.name} is {spelled(profile)}: the {profile.lane} lane cannot hold its workers to that."]
