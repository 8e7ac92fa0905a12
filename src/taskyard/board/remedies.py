"""The commands that answer a reason."""

import shlex

# For each reason that needs a person, the commands that answer it, the likeliest first. Capitals are theirs to fill in.
_COMMANDS = {
    "blocked": ("answer {task} TEXT",),
    "held": ("approve {task}",),
    "gave_up": ("unblock {task}", "log {task}"),
    "triage": ("promote {task}",),
    "parent_archived": ("unlink {parent} {task}",),
    "needs_review": ("approve {task}", "request-changes {task} REASON"),
    "unassigned": ("assign {task} PROFILE", "config set default_assignee PROFILE"),
    "no_profile": ("assign {task} PROFILE", "profile create {profile} --lane LANE"),
    "broken_profile": ("profile show {profile}",),
    "not_dispatched": ("config set dispatch_profiles PROFILES", "assign {task} PROFILE"),
    "budget_spent": ("budget list",),  # The reason's own words, and that list, have the command with its figures.
    "board_paused": ("resume",),
    "profile_paused": ("resume --profile {profile}",),
}


def commands(code: str, task_id: str = "ID", *, profile: str | None = None, parent_id: str = "PARENT") -> list[str]:
    names = {"task": task_id, "profile": shlex.quote(profile or "PROFILE"), "parent": parent_id}
    return [f"kanban {command.format_map(names)}" for command in _COMMANDS.get(code, ())]
