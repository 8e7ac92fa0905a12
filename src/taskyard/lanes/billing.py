"""Which API keys a new profile is passed. A key that happens to be set can move a subscriber to metered billing."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from taskyard.lanes.base import Lane


class Billing(NamedTuple):
    keys: list[str]
    message: str


def choose(lane: Lane, environ: Mapping[str, str], named: Sequence[str] = ()) -> Billing:
    """The keys that the user named, else none if there is a login, else those that are set."""
    if keys := [key for key in lane.api_keys if key in named]:
        return Billing(keys, f"It is passed {' and '.join(keys)}: its runs are billed to that key.")
    if lane.has_login(environ):
        return Billing([], "It uses your login. No API key is passed to it.")
    if keys := [key for key in lane.api_keys if environ.get(key)]:
        return Billing(
            keys, f"No login was found, so it is passed {' and '.join(keys)}: its runs are billed to that key."
        )
    if lane.program:
        return Billing(
            [], f"No login or API key was found. Run `{lane.program}` once to log in before you give it a task."
        )
    return Billing(
        [], "It is passed no API key. If its model needs one, name it with --pass-env." if lane.api_keys else ""
    )
