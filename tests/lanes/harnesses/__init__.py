"""For each agent lane, a module whose `harness(yard)` puts the real program before a scripted model."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.support.script import Call, Fail, Script


@dataclass
class Harness:
    script: Script
    flags: list  # for `kanban profile create`: the lane, and all that it needs to reach the model
    shell: Callable[[str], Call]  # the agent's own tool call that runs a command
    write: Callable[[object, str], Call]  # and the one that writes a file, given its absolute path
    unauthorized: Fail
    throttled: Fail
    reports_cost: bool
    reports_as_it_goes: bool
