"""Who is calling, and what each kind of caller may do."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

ActorKind = Literal["person", "client", "run"]

# A person may do everything. `route` is listing and unblocking, which a run has only as an orchestrator.
Action = Literal["contribute", "route", "work", "manage"]
ALLOWED: dict[ActorKind, frozenset[Action]] = {
    "person": frozenset({"contribute", "route", "work", "manage"}),
    "client": frozenset({"contribute", "route"}),
    "run": frozenset({"contribute", "work"}),
}


class Actor(NamedTuple):
    kind: ActorKind
    name: str
    task_id: str | None = None
    run_id: int | None = None
    claim_lock: str | None = None
    secrets: tuple[tuple[str, str], ...] = ()  # (text, mask), longest first

    @classmethod
    def client(cls, name: str) -> "Actor":
        return cls("client", name)

    def __repr__(self) -> str:
        return f"Actor({self.kind!r}, {self.name!r})"

    def scrub(self, text: str) -> str:
        for secret, mask in self.secrets:
            text = text.replace(secret, mask)
        return text


PERSON = Actor("person", "user")


def from_environment(environ: Mapping[str, str]) -> Actor:
    """A run if `KANBAN_TASK` is set, however incomplete the rest is; otherwise a person."""
    task_id = environ.get("KANBAN_TASK")
    if not task_id:
        return PERSON
    run_id = environ.get("KANBAN_RUN_ID", "")
    return Actor(
        "run",
        environ.get("KANBAN_PROFILE") or "worker",
        task_id,
        int(run_id) if run_id.isdecimal() and len(run_id) < 18 else None,
        environ.get("KANBAN_CLAIM_LOCK") or None,
        secrets_of(environ),
    )


def secrets_of(environ: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    """The values that `KANBAN_SECRETS` names, as written and as JSON spells them, each with its mask."""
    import json

    masks: dict[str, str] = {}
    for name in environ.get("KANBAN_SECRETS", "").split():
        if value := environ.get(name, "").strip():
            for spelling in (value, json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]):
                masks[spelling] = f"[redacted:{name}]"
    return tuple(sorted(masks.items(), key=lambda pair: -len(pair[0])))
