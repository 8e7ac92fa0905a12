"""A swarm: workers side by side, then a verifier, then a synthesizer, under a root that holds their notes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from taskyard.model import limits, values
from taskyard.model.errors import InvalidInput, Refused
from taskyard.model.records import JsonObject, Task
from taskyard.store import runs
from taskyard.store.database import Tx

NOTE_PREFIX = "[swarm:blackboard] "

_VERIFY = """\
Check the workers' hand-offs, and the notes on the root, against the goal. If the evidence holds, complete this task
with the metadata {"gate": "pass"}, and put the findings that you confirmed in the summary: the synthesizer starts
from it. If anything is missing or wrong, block this task and say exactly what."""
_SYNTHESIZE = """\
Turn the verified findings into the one result that the goal asks for. The verifier's hand-off comes with this task,
and the root lists the workers, whose hand-offs have the detail."""


class Worker(NamedTuple):
    profile: str
    title: str
    skills: Sequence[str] = ()


class Swarm(NamedTuple):
    root_id: str
    worker_ids: list[str]
    verifier_id: str
    synthesizer_id: str


def workers(given: Iterable[Worker | str]) -> list[Worker]:
    found = [_worker(each) for each in values.sequence(given, "workers", limits.PARENTS)]
    if not found:
        raise InvalidInput("A swarm needs at least one worker. Add --worker PROFILE:TITLE.")
    return found


def _worker(given: object) -> Worker:
    if isinstance(given, Worker):
        return given
    profile, title, skills = [*values.text(given, "worker").split(":", 2), "", ""][:3]
    names = [name.strip() for name in skills.split(",") if name.strip()]
    if not profile.strip() or not title.strip():
        raise InvalidInput(f"A worker is PROFILE:TITLE or PROFILE:TITLE:SKILL,SKILL, not {values.shown(given)}.")
    if any(" " in name for name in names):
        raise InvalidInput(
            f"In {values.shown(given)}, the part after the second colon is not skills. Take the colon out of the title."
        )
    return Worker(profile, title, names)


def root(goal: str) -> JsonObject:
    body = f"{goal}\n\nThis task does no work. Its comments are the notes that the swarm's members share."
    return {"key": "root", "title": f"Swarm: {values.first_line(goal, 80)}", "body": body}


def members(root_id: str, goal: str, team: list[Worker], verifier: str, synthesizer: str) -> list[JsonObject]:
    """The tasks of a plan: the workers in order, the verifier, the synthesizer."""
    about = f"""

## The swarm's goal

{goal}

## Shared notes

The swarm's root is task {root_id}. Show it to read the others' notes. To leave one, comment on it in the form
`{NOTE_PREFIX}{{"key": "TOPIC", "value": "WHAT YOU FOUND"}}`."""

    def member(key: str, profile: str, title: str, brief: str, parents: list[str]) -> JsonObject:
        if values.assignee(profile) is None:
            raise InvalidInput(f"The swarm's {key} needs a profile. `kanban profile list` shows them.")
        return {"key": key, "title": title, "body": brief + about, "assignee": profile, "parents": parents}

    side_by_side: list[JsonObject] = [
        member(f"worker {number}", each.profile, each.title, each.title, [root_id]) | {"skills": each.skills}
        for number, each in enumerate(team, 1)
    ]
    topic = values.first_line(goal, 80)
    return [
        *side_by_side,
        member("verifier", verifier, f"Verify: {topic}", _VERIFY, [each["key"] for each in side_by_side]),
        member("synthesizer", synthesizer, f"Synthesize: {topic}", _SYNTHESIZE, ["verifier"]),
    ]


def under(tx: Tx, task: Task) -> Swarm:
    """The swarm of which this task is the root."""
    run = runs.latest(tx, task.id, "completed")
    if run is None or (shape := run.metadata or {}).keys() != set(Swarm._fields):
        raise Refused(f"That idempotency key names {task.id}, which is not a swarm's root. Choose another key.")
    return Swarm(**shape)
