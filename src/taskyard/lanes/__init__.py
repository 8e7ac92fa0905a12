"""Lanes: one for each kind of program that can be a worker."""

from taskyard.config.profiles import Profile
from taskyard.lanes.base import Lane
from taskyard.lanes.claude import ClaudeLane
from taskyard.lanes.command import CommandLane
from taskyard.model import values

LANES: dict[str, Lane] = {"command": CommandLane(), "claude": ClaudeLane()}


def get(name: str) -> Lane:
    return LANES[values.one_of(name, "lane", LANES)]


def check(profile: Profile) -> None:
    get(profile.lane).check(profile)
