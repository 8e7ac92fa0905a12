"""Verbs that set a home up."""

import os
import shutil
from argparse import Namespace

from taskyard import lanes
from taskyard.cli.verbs import Call, arg, verb
from taskyard.config import settings
from taskyard.config.home import Home
from taskyard.lanes import billing
from taskyard.lanes.base import Lane
from taskyard.model.records import JsonObject

_KEY = arg("key", metavar="KEY", help="a setting; `kanban config show` lists them")
_WITH_NO_AGENT = """\
No agent was found on PATH (looked for: {programs}). Install one and run `kanban init` again.
With only an API key or a local model server, use the builtin lane, which needs the extra `agent`:

  kanban profile create agent --lane builtin --model openai:MODEL --pass-env OPENAI_API_KEY
  kanban profile create local --lane builtin --model MODEL --base-url http://127.0.0.1:8080/v1

Or make any program a worker:

  kanban profile create hello --lane command --command 'echo hello' --finish exit-code
  kanban create "Say hello" --assignee hello
  kanban run"""
_WITH_AN_AGENT = """\
Next, give it a task in the directory where it should work:

  kanban create "Describe this project in NOTES.md" --assignee {name} --workspace "dir:$PWD"
  kanban run"""


@verb(examples="kanban init")
def init(call: Call, options: Namespace) -> None:
    """Create the home, and a profile for each agent on PATH.

    It starts none of them, changes no profile that exists, and can be run again.
    """
    board = call.board
    board.permit("manage", "set up the home")
    board.cursor()
    found = [_adopt(board.home, name, lane) for name, lane in agents_on_path().items()]
    lines = [f"Home: {board.home.path}", *(agent["message"] for agent in found), ""]
    if found:
        lines.append(_WITH_AN_AGENT.format(name=found[0]["profile"]))
    else:
        programs = (lane.program for lane in lanes.usable().values() if lane.program)
        lines.append(_WITH_NO_AGENT.format(programs=", ".join(programs)))
    call.out.result({"home": str(board.home.path), "board": board.slug, "agents": found}, "\n".join(lines))


def agents_on_path() -> dict[str, Lane]:
    return {name: lane for name, lane in lanes.usable().items() if lane.program and shutil.which(lane.program)}


def _adopt(home: Home, name: str, lane: Lane) -> JsonObject:
    if home.profiles.exists(name):
        return {"profile": name, "created": False, "message": f"Profile {name} exists, and was left as it is."}
    keys, payer = billing.choose(lane, os.environ)
    home.profiles.create(name, {"lane": name, "pass_env": keys}, {}, lanes.check)
    return {"profile": name, "created": True, "pass_env": keys, "message": f"Made profile {name}. {payer}"}


def _spelled(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(value)}]"
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


@verb(examples="kanban config show")
def config_show(call: Call, options: Namespace) -> None:
    """List every setting, with its value and meaning."""
    current = call.board.home.settings._asdict()
    if call.out.as_json:
        call.out.json(current)
    else:
        rows = [(key, _spelled(value), settings.MEANINGS[key]) for key, value in current.items()]
        call.out.table(("SETTING", "VALUE", "MEANING"), rows)


@verb(_KEY, examples="kanban config get max_in_progress")
def config_get(call: Call, options: Namespace) -> None:
    """Print one setting."""
    value = getattr(call.board.home.settings, settings.known_key(options.key))
    call.out.result(value, _spelled(value))


@verb(
    _KEY,
    arg("value", metavar="VALUE", help="a list is written with commas"),
    examples="kanban config set max_in_progress 4\nkanban config set max_runtime 1h30m",
)
def config_set(call: Call, options: Namespace) -> None:
    """Change a setting. A running dispatcher follows at once."""
    _change(call, options.key, options.value)


@verb(_KEY, examples="kanban config unset max_in_progress")
def config_unset(call: Call, options: Namespace) -> None:
    """Put a setting back to its default."""
    _change(call, options.key, None)


def _change(call: Call, key: str, value: str | None) -> None:
    home = call.board.home
    call.board.permit("manage", "change settings")
    settings.write(home.config_file, key, value)
    home.announce_change()
    stored = getattr(home.settings, key := settings.known_key(key))
    call.out.result({key: stored}, f"{key}: {_spelled(stored)}")
