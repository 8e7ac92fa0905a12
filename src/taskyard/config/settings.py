"""The keys of `config.yaml`. Each is declared once, with its check, its meaning and its default."""

from pathlib import Path
from typing import Annotated, NamedTuple

from taskyard.config import yamlfile
from taskyard.config.yamlfile import optional
from taskyard.model import values

_positive = optional(values.positive)
_duration = optional(values.duration)
_positive_duration = optional(values.positive_duration)
_boolean = optional(values.boolean)


def _profiles(value: object, what: str) -> tuple[str, ...]:
    """A key with no value gives an empty list, so a half-written limit allows nothing."""
    return tuple(values.slug(name, "profile name") for name in values.words(value, what))


def _directories(value: object, what: str) -> tuple[str, ...]:
    return tuple(values.absolute_path(path, f"{what} entry") for path in values.words(value, what))


class Settings(NamedTuple):
    max_in_progress: Annotated[int, _positive, "Runs at once, over all boards"] = 8
    max_in_progress_per_board: Annotated[int | None, _positive, "Runs at once on one board"] = None
    max_in_progress_per_profile: Annotated[int | None, _positive, "Runs at once for a profile with no cap"] = None
    failure_limit: Annotated[int, _positive, "Failures in a row that block a task with no max_retries"] = 2
    max_runtime: Annotated[int, _positive_duration, "Seconds that a run may take, unless its task says"] = 8 * 3600
    max_runs: Annotated[int, _positive, "Runs in a task's life before it is held"] = 20
    max_family_runs: Annotated[int, _positive, "Runs shared by a task and all that agents create from it"] = 200
    max_review_rounds: Annotated[int, optional(values.count), "Reworks that reviewers may ask for"] = 3
    exit_grace_seconds: Annotated[int, _duration, "Time to exit for a worker that ended its run"] = 120
    dispatch_stale_timeout_seconds: Annotated[int, _duration, "Age from which a silent run is stale; 0: never"] = 14400
    dispatch_stale_silence_seconds: Annotated[int, _positive_duration, "Silence that makes such a run stale"] = 3600
    rate_limit_cooldown_seconds: Annotated[int, _positive_duration, "Pause for a rate limit with no reset time"] = 300
    dispatch_in_gateway: Annotated[bool, _boolean, "Whether `kanban serve` dispatches"] = True
    dispatch_interval_seconds: Annotated[int, _positive_duration, "Longest wait if a wake-up is lost"] = 1
    dispatch_profiles: Annotated[tuple[str, ...] | None, _profiles, "If set, the only profiles to start"] = None
    default_assignee: Annotated[str | None, values.assignee, "Gets ready tasks that have no assignee"] = None
    default_reviewer: Annotated[str | None, values.assignee, "Reviews when no reviewer is named"] = None
    review_dispatch: Annotated[bool, _boolean, "Whether reviewers are started; false leaves review to people"] = True
    permitted_dirs: Annotated[tuple[str, ...], _directories, "Where workers may create dir: tasks"] = ()
    stranded_threshold_seconds: Annotated[int, _positive_duration, "Wait in ready that diagnostics warns of"] = 1800
    blocked_stale_hours: Annotated[int, _positive, "Age of a block that diagnostics warns of"] = 24
    trash_days: Annotated[int, optional(values.count), "Days that a finished scratch workspace is kept"] = 7


CHECKS: dict[str, yamlfile.Check] = {key: hint.__metadata__[0] for key, hint in Settings.__annotations__.items()}
MEANINGS: dict[str, str] = {key: hint.__metadata__[1] for key, hint in Settings.__annotations__.items()}


def known_key(key: str) -> str:
    return values.one_of(key.removeprefix("kanban."), "setting", CHECKS)


def read(path: Path) -> Settings:
    return Settings(**yamlfile.read_fields(path, CHECKS, "setting"))


def write(path: Path, key: str, value: object) -> None:
    """Check a setting and store it. None restores the default."""
    key = known_key(key)
    yamlfile.edit(path, {key: None if value is None else CHECKS[key](value, key)})
