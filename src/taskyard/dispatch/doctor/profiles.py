"""Checks that a profile could be started from this environment. No agent is started."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from itertools import chain

from taskyard import lanes
from taskyard.config import excerpts, skills
from taskyard.config.home import Home
from taskyard.config.memory import MOST_BYTES
from taskyard.config.profiles import SOUL_BYTES, Profile
from taskyard.dispatch.doctor.findings import Finding
from taskyard.lanes import access
from taskyard.lanes.base import Lane
from taskyard.model import limits
from taskyard.model.errors import BadFile


def examine(home: Home, name: str) -> Iterator[Finding]:
    profile = home.profiles.get(name)
    lane = lanes.get(profile.lane)
    lane.check(profile)
    sound = True
    for fault in chain(_faults(home, profile, lane), _persona_faults(home, profile)):
        sound = False
        yield fault
    if sound:
        yield Finding(f"profile {name}", "ok", f"Ready, on the {profile.lane} lane.")


def _faults(home: Home, profile: Profile, lane: Lane) -> Iterator[Finding]:
    check, dotenv = f"profile {profile.name}", home.profiles.file(profile.name).with_name(".env")
    if dotenv.exists() and (mode := dotenv.stat().st_mode & 0o777) & 0o077:
        next_step = f"Run `chmod 600 {shlex.quote(str(dotenv))}`."
        yield Finding(check, "warning", f"{dotenv} has mode {mode:o}, which is not private.", next_step)
    own = home.profiles.variables(profile.name)
    env = {**os.environ, **own}
    path = f"{home.path / 'bin'}{os.pathsep}{env.get('PATH', os.defpath)}"
    install = f"Install it, or give its full path with `kanban profile edit {profile.name} --command`."
    if lane.program:
        program = next(iter(shlex.split(profile.command or "")), lane.program)
        if not shutil.which(os.path.expanduser(program), path=path):
            yield Finding(check, "problem", f"{program} is not on PATH.", install)
        if (lane.api_keys or lane.login_tokens) and not _can_sign_in(profile, lane, env, own):
            next_step = f"Run `{lane.program}` once to log in, or put {' or '.join(lane.api_keys)} in {dotenv}."
            yield Finding(check, "warning", "No login was found, and it is passed no API key.", next_step)
    elif lane.api_keys and not (profile.base_url or own or profile.pass_env):
        next_step = f"Put its provider's key, such as {lane.api_keys[0]}, in {dotenv}."
        yield Finding(check, "warning", "It names no server and is passed no API key.", next_step)
    elif unknown := _unknown_first_word(profile.command or "", path):
        yield Finding(check, "problem", f"{unknown} is not on PATH.", install)
    if unset := [name for name in profile.pass_env if name not in env]:
        next_step = f"Set it where the dispatcher starts, or put it in {dotenv}."
        yield Finding(check, "warning", f"pass_env names what is not set here: {', '.join(unset)}.", next_step)


def _persona_faults(home: Home, profile: Profile) -> Iterator[Finding]:
    check, soul = f"profile {profile.name}", home.profiles.soul(profile.name)
    for warning in access.warnings(profile):
        yield Finding(check, "warning", warning, "Move it to a lane that can, or give it only tasks that you trust.")
    excerpts.read(soul, SOUL_BYTES)  # A soul that cannot be read stops every run.
    sizes = {soul: SOUL_BYTES} | dict.fromkeys(sorted(soul.parent.glob("memory/*.md")), MOST_BYTES)
    for path, most in sizes.items():
        if path.exists() and path.stat().st_size > most:
            yield Finding(check, "warning", f"Workers get only the first {limits.size(most)} of {path}.", "Shorten it.")
    for path in skills.own(home, profile.name):
        try:
            skills.description(path)
        except BadFile as error:
            yield Finding(check, "warning", str(error), "Until it is mended, workers see no description of the skill.")


def _can_sign_in(profile: Profile, lane: Lane, env: Mapping[str, str], own: Mapping[str, str]) -> bool:
    return lane.has_login(env) or any(env.get(key) for key in lane.api_keys if key in own or key in profile.pass_env)


def _unknown_first_word(command: str, path: str) -> str | None:
    """Only a plain name or an absolute path can be judged without running the text or knowing the workspace."""
    plain = re.match(r"\s*(?:exec +)?+(\w[\w.+-]*|/[\w./+-]+)(?=$|[;&|]|\s(?!\s*\())", command)
    if plain is None or plain[1] == "kanban":
        return None
    asked = ["/bin/sh", "-c", 'command -v "$1"', "sh", plain[1]]  # The shell knows its own keywords and built-ins.
    return plain[1] if subprocess.run(asked, env={"PATH": path}, capture_output=True).returncode else None
