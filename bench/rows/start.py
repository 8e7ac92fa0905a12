"""From a ready task to its agent's first request to the model."""

from collections.abc import Iterator

from bench import agents, report
from bench.measuring import interleave
from bench.sides import Arena


def seconds_to_start(crew: agents.Crew) -> float:
    with crew.at_first_request() as seconds:
        return seconds


def row(arena: Arena) -> Iterator[report.Result]:
    with agents.claude(arena.ours()) as ours, agents.hermes(arena.theirs()) as theirs:
        for crew in (ours, theirs):
            seconds_to_start(crew)  # An agent's first run also sets up its home.
        medians = interleave(seconds_to_start, [ours, theirs], rounds=3)
    yield report.faster("Ready task to the agent's first model request", medians[ours], medians[theirs], target=2)
