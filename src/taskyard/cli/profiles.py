"""The `profile` verbs."""

from argparse import BooleanOptionalAction, Namespace

from taskyard import lanes
from taskyard.cli import inputs
from taskyard.cli.console import cell
from taskyard.cli.verbs import Call, arg, verb
from taskyard.config import skills
from taskyard.config.profiles import ACCESS_LEVELS, CHECKS, FINISHES, SOUL_BYTES, Profile
from taskyard.lanes import access
from taskyard.model import values
from taskyard.model.errors import BadFile, InvalidInput
from taskyard.model.records import JsonObject

_NAME = arg("name", metavar="NAME", help="the profile, which tasks name as their assignee")
_FIELDS = (
    arg("--lane", metavar="LANE", help=f"how its worker is started: {', '.join(lanes.names())}"),
    arg("--command", metavar="TEXT", help="shell text for the command lane; for an agent, its program and own flags"),
    arg("--finish", choices=FINISHES, help="exit-code: exit 0 completes the task, with the end of the output"),
    arg("--description", metavar="TEXT", help="what it is good at"),
    arg("--soul", metavar="FILE", help="who it is and how it works, copied to its SOUL.md; - reads standard input"),
    arg("--model", metavar="MODEL", help="the agent's model"),
    arg("--env", metavar="NAME=VALUE", action="append", default=[], help="put a variable in its .env; may be repeated"),
    arg("--pass-env", metavar="NAME", action="append", help="pass on a variable of the dispatcher; may be repeated"),
    arg("--max-in-progress", metavar="N", help="its runs at once, over all boards"),
    arg("--access", choices=ACCESS_LEVELS, help="what its agent may do (default: write)"),
    arg("--quota", metavar="NAME", help="pause it together with the other profiles that name this quota"),
    arg("--fallback", metavar="PROFILE", help="takes its tasks while it is rate limited"),
    arg("--base-url", metavar="URL", help="builtin lane: the address of an OpenAI-compatible server"),
    arg("--toolsets", metavar="NAME,...", help="builtin lane: its tools"),
    arg("--orchestrator", action=BooleanOptionalAction, help="let its workers list and unblock tasks"),
)


def _fields(options: Namespace) -> dict[str, object]:
    fields = {name: value for name in CHECKS if (value := getattr(options, name, None)) is not None}
    if options.soul is not None:
        fields["soul"] = values.required_text(inputs.text_of(options.soul, "soul", SOUL_BYTES), "soul")
    return fields


def _variables(options: Namespace) -> dict[str, str]:
    if any("=" not in each for each in options.env):
        raise InvalidInput("--env takes NAME=VALUE. To pass on a variable of the dispatcher, use --pass-env NAME.")
    return dict(each.split("=", 1) for each in options.env)


def _as_json(call: Call, profile: Profile) -> JsonObject:
    """The names in its .env, never their values."""
    profiles = call.board.home.profiles
    soul = profiles.soul(profile.name)
    return profile._asdict() | {
        "access_enforced": access.is_enforced(profile),
        "env": list(profiles.variables(profile.name)),
        "soul": str(soul) if soul.exists() else None,
        "skills": [path.parent.name for path in skills.own(call.board.home, profile.name)],
        "memory": sorted(map(str, profiles.directory(profile.name).glob("memory/*.md"))),
        "path": str(profiles.file(profile.name)),
    }


def _changed(call: Call, profile: Profile, did: str) -> None:
    call.board.home.announce_change()
    warnings = access.warnings(profile)
    call.out.result(
        _as_json(call, profile) | {"warnings": warnings}, f"{did} profile {profile.name} ({profile.lane} lane)"
    )
    call.out.warn(*warnings)


@verb(
    _NAME,
    *_FIELDS,
    examples="""
        kanban profile create coder --lane claude --model sonnet
        kanban profile create tests --lane command --command 'make test' --finish exit-code
    """,
)
def profile_create(call: Call, options: Namespace) -> None:
    """Add a profile: a named way of starting a worker."""
    call.board.permit("manage", "change profiles")
    fields = {"lane": "command"} | _fields(options)
    _changed(call, call.board.home.profiles.create(options.name, fields, _variables(options), lanes.check), "Created")


@verb(
    _NAME,
    *_FIELDS,
    arg("--unset", metavar="FIELD", action="append", default=[], help="put a field back to its default"),
    arg("--unset-env", metavar="NAME", action="append", default=[], help="take a variable out of its .env"),
    examples="kanban profile edit claude --max-in-progress 2\nkanban profile edit claude --unset pass_env",
)
def profile_edit(call: Call, options: Namespace) -> None:
    """Change a profile. Runs that have started keep what they had."""
    call.board.permit("manage", "change profiles")
    profiles = call.board.home.profiles
    fields = {name.replace("-", "_"): None for name in options.unset} | _fields(options)
    if options.pass_env and "pass_env" not in [name.replace("-", "_") for name in options.unset]:
        fields["pass_env"] = list(dict.fromkeys([*profiles.get(options.name).pass_env, *options.pass_env]))
    variables = dict.fromkeys(options.unset_env) | _variables(options)
    if not fields and not variables:
        raise InvalidInput(f"Give a flag to change, or open {profiles.file(options.name)} in an editor.", code="usage")
    _changed(call, profiles.edit(options.name, fields, variables, lanes.check), "Changed")


@verb(_NAME, arg("--text", help="the new description"), examples='kanban profile describe coder --text "Writes Python"')
def profile_describe(call: Call, options: Namespace) -> None:
    """Print or set what a profile is good at."""
    profiles = call.board.home.profiles
    if options.text is None:
        profile = profiles.get(options.name)
        return call.out.result(_as_json(call, profile), profile.description or "")
    call.board.permit("manage", "change profiles")
    return _changed(call, profiles.edit(options.name, {"description": options.text}, {}, lanes.check), "Described")


@verb(examples="kanban profile list")
def profile_list(call: Call, options: Namespace) -> int:
    """List the profiles."""
    profiles = call.board.home.profiles
    found, broken = [], False
    for name in profiles.names():
        try:
            found.append(_as_json(call, profiles.get(name)))
        except BadFile as error:
            call.out.error(error)
            broken = True
    if call.out.as_json:
        call.out.json(found)
    else:
        rows = [
            (
                each["name"],
                each["lane"],
                each["model"],
                access.spelled(profiles.get(each["name"])),
                values.first_line(each["description"] or each["command"], 200) or None,
            )
            for each in found
        ]
        call.out.table(
            ("NAME", "LANE", "MODEL", "ACCESS", "DESCRIPTION"), rows, "No profiles. Start with `kanban init`."
        )
    return int(broken)


@verb(_NAME, examples="kanban profile show claude")
def profile_show(call: Call, options: Namespace) -> None:
    """Show a profile, without the values of its variables."""
    profile = call.board.home.profiles.get(options.name)
    shown = _as_json(call, profile)
    facts = shown | {"access": access.spelled(profile), "access_enforced": None}
    spelled = {
        key: ", ".join(value) if isinstance(value, list | tuple) else value for key, value in facts.items() if value
    }
    call.out.result(shown, "\n".join(f"{key + ':':<17}{cell(value)}" for key, value in spelled.items()))


@verb(_NAME, examples="kanban profile rm tests")
def profile_rm(call: Call, options: Namespace) -> None:
    """Remove a profile. Its tasks wait until they get another."""
    call.board.permit("manage", "change profiles")
    kept = call.board.home.profiles.remove(options.name)
    call.board.home.announce_change()
    call.out.result(
        {"name": options.name, "kept_in": str(kept)}, f"Removed profile {options.name}. Its files are in {kept}"
    )
