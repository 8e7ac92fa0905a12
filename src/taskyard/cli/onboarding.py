"""Verbs that get agents onto the board: ready-made profiles, a test run, and the tools for an interactive agent."""

import os
import re
import shlex
import signal
import sys
from argparse import Namespace
from collections.abc import Mapping
from typing import TYPE_CHECKING

from taskyard import lanes
from taskyard.cli.setup import agents_on_path
from taskyard.cli.verbs import Call, arg, flag, verb
from taskyard.config import clients
from taskyard.config.home import DEFAULT_BOARD, Home
from taskyard.config.profiles import Profile
from taskyard.host import runlog
from taskyard.lanes import access, billing, templates, transcript
from taskyard.lanes.agent import SERVER_NAME, AgentLane
from taskyard.lanes.base import ProgramLane
from taskyard.model import values
from taskyard.model.errors import InvalidInput, Refused

if TYPE_CHECKING:
    from taskyard.dispatch.trial import Trial

_LOG_BYTES = 256 * 1024
_LOG_LINES = 20


@verb(
    arg("templates", metavar="TEMPLATE", nargs="+", help=", ".join(templates.FIELDS)),
    arg("--lane", metavar="LANE", help="how their workers are started (default: the only agent on PATH)"),
    arg("--model", metavar="MODEL", help="the agent's model"),
    arg("--command", metavar="TEXT", help="the agent's program and your own flags"),
    arg("--pass-env", metavar="NAME", action="append", default=[], help="pass on a variable; may be repeated"),
    arg("--base-url", metavar="URL", help="builtin lane: the address of an OpenAI-compatible server"),
    examples="""
        kanban profile install orchestrator researcher writer --lane claude
        kanban profile install coder tester reviewer --lane codex
    """,
)
def profile_install(call: Call, options: Namespace) -> None:
    """Add ready-made profiles, each with a description, an access level and a SOUL.md.

    A profile that exists is left as it is. An API key is passed only if you name it, or if no login is found.
    """
    home = call.board.home
    call.board.permit("manage", "change profiles")
    wanted = {name.lower(): templates.load(name.lower()) for name in options.templates}
    lane = (options.lane or _only_agent()).lower()
    paying = billing.choose(lanes.get(lane), _on_offer(lane, options), options.pass_env)
    pass_env = tuple(dict.fromkeys([*options.pass_env, *paying.keys]))
    shared = {"lane": lane, "pass_env": pass_env}
    shared |= {key: getattr(options, key) for key in ("model", "command", "base_url")}
    new = {name: fields | shared for name, fields in wanted.items() if not home.profiles.exists(name)}
    for name, fields in new.items():
        lanes.check(home.profiles.draft(Profile(name), fields))
        if home.profiles.soul(name).exists():
            del fields["soul"]
    made = [home.profiles.create(name, fields, {}, lanes.check) for name, fields in new.items()]
    home.announce_change()

    kept = [name for name in wanted if name not in new]
    lines = [f"Made profile {each.name} ({lane} lane, {access.spelled(each)})." for each in made]
    lines += [f"Profile {name} exists, and was left as it is." for name in kept]
    if made:
        lines += [paying.message] if paying.message else []
        lines.append(f"Try one with `kanban profile test {made[0].name}`.")
    warnings = [warning for each in made for warning in access.warnings(each)]
    facts = {"created": list(new), "existing": kept, "lane": lane, "pass_env": pass_env, "warnings": warnings}
    call.out.result(facts, "\n".join(lines))
    call.out.warn(*warnings)


def _on_offer(lane: str, options: Namespace) -> Mapping[str, str]:
    """The variables among which to look for a key. Unasked, one goes only to the service that issued it."""
    if options.base_url:
        return {}
    if lane != "builtin":
        return os.environ
    provider = re.split("[:-]", options.model or "")[0].upper()
    return {name: value for name, value in os.environ.items() if name.startswith(f"{provider}_")}


def _only_agent() -> str:
    if len(found := list(agents_on_path())) == 1:
        return found[0]
    if found:
        raise InvalidInput(f"Several agents are on PATH. Choose one with --lane: {', '.join(found)}.", code="usage")
    raise InvalidInput(f"No agent is on PATH. Choose a lane with --lane: {', '.join(lanes.names())}.", code="usage")


@verb(
    arg("name", metavar="NAME", help="the profile"),
    flag("--yes", "do not ask first"),
    arg("--timeout", metavar="S", default="2m", help="stop the worker after this long (default: 2m)"),
    examples="kanban profile test claude\nkanban profile test coder --yes --timeout 5m --json",
)
def profile_test(call: Call, options: Namespace) -> int:
    """Give a profile one tiny task, to see that it works. This may cost money.

    It runs in a throw-away home, so your boards, pauses and memories stay as they are. Exits 1 if the run fails.
    """
    from taskyard.dispatch import trial

    call.board.permit("manage", "test profiles")
    profile = call.board.home.profiles.get(options.name)
    seconds = values.positive_duration(options.timeout, "--timeout")
    lanes.check(profile)
    if not isinstance(lanes.get(profile.lane), AgentLane | ProgramLane):
        raise Refused(f"The board starts no worker on the {profile.lane} lane. Start yours, and give it a task.")
    started = f"`{values.first_line(profile.command, 200)}`" if profile.command else f"the {profile.lane} agent"
    call.out.note(f"This may cost money: it really runs {started}, for up to {values.spell_duration(seconds)}.")
    if not options.yes and sys.stdin.isatty():
        call.out.note("Go on? [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise Refused("Nothing was started.", code="declined")
    # Either signal stops the worker too, even after a shell's `&`.
    before = {each: signal.signal(each, signal.default_int_handler) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        result = trial.run(call.board.home, profile, seconds)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    _report(call, result)
    return int(not result.passed)


def _report(call: Call, result: "Trial") -> None:
    run = result.run
    seconds = ((run.ended_ms or run.started_ms) - run.started_ms) / 1000
    verdict = "works" if result.passed else "failed the test"
    lines = [
        f"Profile {run.profile} {verdict}: {run.outcome} after {seconds:.1f} s.",
        f"Usage: {run.usage.spelled() if run.usage else 'unknown'}",
    ]
    cause = log = command = None
    if not result.passed:
        cause, log = run.error or run.summary, _end_of_log(result)
        lines += [f"Cause: {cause}"] if cause else []
        if log:
            home = shlex.quote(str(result.home))
            command = f"KANBAN_HOME={home} kanban --board {DEFAULT_BOARD} log {run.task_id}"
            lines += ["The end of its log:", *(f"  {line}" for line in log.splitlines()), f"All of it: {command}"]
    facts = {"profile": run.profile, "ok": result.passed, "outcome": run.outcome, "seconds": seconds}
    usage = run.usage and run.usage._asdict()
    call.out.result(facts | {"usage": usage, "error": cause, "log": log, "log_command": command}, "\n".join(lines))


def _end_of_log(result: "Trial") -> str:
    path = Home(result.home).board_dir(DEFAULT_BOARD).log(result.run)
    shown = []
    for line in runlog.ending(path, _LOG_BYTES).decode(errors="replace").split("\n"):
        if entry := transcript.decode(line):
            shown += transcript.render(entry).splitlines()
        elif line and (result.run.lane == "command" or not line.startswith("{")):
            shown.append(line)
    return "\n".join(values.first_line(line) for line in shown[-_LOG_LINES:])


@verb(
    arg("agent", metavar="AGENT", choices=list(clients.CLIENTS), help=", ".join(clients.CLIENTS)),
    arg("--as", dest="name", metavar="NAME", help="its lasting name on the board (default: the agent's)"),
    flag("--dry-run", "print the commands, and change nothing"),
    examples="kanban mcp install claude\nkanban mcp install codex --as planner --dry-run",
)
def mcp_install(call: Call, options: Namespace) -> None:
    """Give your interactive agent the board's tools, in all of its projects.

    It runs the agent's own command for adding a server, and can be run again. With --board, the agent starts on
    that board; without it, on the current one.
    """
    board, agent = call.board, options.agent
    board.permit("manage", "change an agent's settings")
    if call.slug:
        board.cursor()  # A mistyped board is refused here, not when the agent starts.
    # Through `env`, since Gemini CLI's own flag for a variable cuts its value at a `=`.
    command = [
        *("/usr/bin/env", f"KANBAN_HOME={board.home.path}", sys.executable, "-P", "-E", "-m", "taskyard"),
        *("mcp", f"--as={values.label(options.name or agent, 'name')}"),
        *([f"--board={board.slug}"] if call.slug else []),
    ]
    plan = clients.plan(agent, SERVER_NAME, command)
    commands = [shlex.join(step.argv) for step in plan.steps]
    warnings = []
    if plan.change == "unchanged":
        text = f"{agent} already has this board as its server {SERVER_NAME}. Nothing was changed."
    elif options.dry_run:
        text = "\n".join(["Would run:", *(f"  {each}" for each in commands)])
    else:
        warnings = plan.carry_out()
        text = f"{plan.change.capitalize()} {agent}'s server {SERVER_NAME}. Its next session has the board's tools."
    facts = {"agent": agent, "server": SERVER_NAME, "command": command, "change": plan.change, "commands": commands}
    call.out.result(facts | {"dry_run": options.dry_run, "warnings": warnings}, text)
    call.out.warn(*warnings)
