"""Profiles: the named ways of starting a worker, each a directory with `profile.yaml`, `.env` and `SOUL.md`."""

import io
import json
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from taskyard.config import files, yamlfile
from taskyard.config.live import LiveFile
from taskyard.config.yamlfile import optional
from taskyard.model import limits, values
from taskyard.model.errors import BadFile, InvalidInput, NotFound, Refused

Access = Literal["write", "read-only", "board-only", "unrestricted"]
ACCESS_LEVELS: tuple[Access, ...] = ("write", "read-only", "board-only", "unrestricted")
FINISHES = ("tool", "exit-code")
SOUL_BYTES = 16 * limits.KIB


class Profile(NamedTuple):
    name: str
    lane: str = "command"
    command: str | None = None
    finish: Literal["tool", "exit-code"] = "tool"
    description: str | None = None
    model: str | None = None
    pass_env: tuple[str, ...] = ()
    max_in_progress: int | None = None
    orchestrator: bool = False
    access: Access = "write"
    quota: str | None = None  # profiles that name the same one are paused together
    fallback: str | None = None  # takes its tasks while it is rate limited
    base_url: str | None = None  # these three are for the builtin lane
    toolsets: tuple[str, ...] | None = None
    mcp_servers: dict[str, Any] | None = None


def variable_name(value: object) -> str:
    name = values.label(value, "variable name")
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        # What was typed is not quoted back: it may be a secret given in place of its name.
        raise InvalidInput("A variable's name may have only letters, digits and _, as in MY_API_KEY.")
    return name


def _servers(value: object, what: str) -> dict[str, Any]:
    if not isinstance(value, dict) or not all(isinstance(server, dict) for server in value.values()):
        raise InvalidInput(f"{what} must map each server's name to its command or url.")
    return dict(json.loads(json.dumps(value)))


CHECKS: dict[str, yamlfile.Check] = {
    "lane": optional(values.slug),
    "command": values.optional_text,
    "finish": optional(lambda value, what: values.one_of(value, what, FINISHES)),
    "description": values.optional_text,
    "model": values.optional_label,
    "pass_env": lambda value, what: tuple(map(variable_name, values.sequence(value, what, 1000))) or None,
    "max_in_progress": optional(values.positive),
    "orchestrator": optional(values.boolean),
    "access": optional(lambda value, what: values.one_of(value, what, ACCESS_LEVELS)),
    "quota": optional(values.slug),
    "fallback": optional(values.slug),
    "base_url": lambda value, what: values.optional_label(value, what, 2000),
    "toolsets": optional(lambda value, what: tuple(values.words(value, what))),
    "mcp_servers": optional(_servers),
}


class Profiles:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._files: dict[str, LiveFile[Profile | None]] = {}

    def directory(self, name: str) -> Path:
        return self._directory / values.slug(name, "profile name")

    def file(self, name: str) -> Path:
        return self.directory(name) / "profile.yaml"

    def soul(self, name: str) -> Path:
        return self.directory(name) / "SOUL.md"

    def exists(self, name: str) -> bool:
        """Any text may be asked about, since an assignee can also be a person."""
        return values.is_slug(name) and os.path.exists(f"{self._directory}/{name}/profile.yaml")

    def names(self) -> list[str]:
        return sorted(name for name in os.listdir(self._directory) if self.exists(name))

    def find(self, name: str) -> Profile | None:
        if name not in self._files:
            if not self.exists(name):
                return None
            self._files[name] = LiveFile(self.file(name), _read, missing=None)
        return self._files[name].get()

    def get(self, name: str) -> Profile:
        if (profile := self.find(values.slug(name, "profile name"))) is None:
            raise NotFound(f"There is no profile {name}. `kanban profile list` shows those that exist.")
        return profile

    def problems(self) -> list[str]:
        return [file.problem for file in self._files.values() if file.problem]

    def create(
        self, name: str, fields: Mapping[str, object], env: Mapping[str, str], accept: Callable[[Profile], None]
    ) -> Profile:
        """`accept` is the lane's say: it raises if it could not start such a profile.

        Among the fields, `soul` is the text of `SOUL.md`.
        """
        name = values.slug(name, "profile name")
        if values.assignee(name) is None:
            raise InvalidInput(f"A profile cannot be called {name}: as an assignee, that means nobody.")
        if self.exists(name):
            raise Refused(f"Profile {name} exists. Change it with `kanban profile edit {name}`.", code="exists")
        return self._save(Profile(name), fields, env, accept)

    def edit(
        self, name: str, fields: Mapping[str, object], env: Mapping[str, str | None], accept: Callable[[Profile], None]
    ) -> Profile:
        """A field or variable set to None is removed."""
        return self._save(self.get(name), fields, env, accept)

    def remove(self, name: str) -> Path:
        """Set the profile's directory aside, since its `.env` may hold the only copy of a key."""
        if not self.exists(name.lower()):
            self.get(name)
        directory = self.directory(name)
        return directory.rename(files.hidden_sibling(directory))

    def variables(self, name: str) -> dict[str, str]:
        """The profile's `.env`, with values taken literally."""
        path = self.file(name).with_name(".env")
        if not path.exists():
            return {}
        from dotenv.parser import parse_stream

        found = {}
        for binding in parse_stream(io.StringIO(files.read_text(path))):
            if binding.error or (binding.key and (binding.value is None or "\0" in binding.key + binding.value)):
                blank_lines = binding.original.string[: -len(binding.original.string.lstrip())].count("\n")
                raise BadFile(f"{path}, line {binding.original.line + blank_lines}: expected NAME=value.")
            if binding.key and binding.value is not None:
                found[binding.key] = binding.value
        return found

    def draft(self, old: Profile, fields: Mapping[str, object]) -> Profile:
        """The profile as it would be with these fields. Nothing is written."""
        defaults: dict[str, Any] = Profile._field_defaults
        return old._replace(**{key: defaults[key] if new is None else new for key, new in _checked(fields).items()})

    def _save(
        self,
        old: Profile,
        fields: Mapping[str, object],
        env: Mapping[str, str | None],
        accept: Callable[[Profile], None],
    ) -> Profile:
        soul = values.optional_text(fields.get("soul"), "soul", SOUL_BYTES)
        for variable, value in env.items():
            values.text(value or "", f"value of {variable_name(variable)}")
        accept(profile := self.draft(old, fields))
        path = self.file(old.name)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        # The variables and the soul first: the profile can be started from the moment that its file exists.
        if soul is not None:
            files.write_atomically(self.soul(old.name), soul)
        elif "soul" in fields:
            self.soul(old.name).unlink(missing_ok=True)
        _write_variables(path.with_name(".env"), env)
        yamlfile.edit(path, _checked(fields))
        return profile


def _checked(fields: Mapping[str, object]) -> dict[str, Any]:
    """Those that belong in `profile.yaml`."""
    return {
        key: CHECKS[values.one_of(key, "profile field", CHECKS)](value, key)
        for key, value in fields.items()
        if key != "soul"
    }


def _read(path: Path) -> Profile:
    return Profile(path.parent.name, **yamlfile.read_fields(path, CHECKS, "profile field"))


def _write_variables(path: Path, changes: Mapping[str, str | None]) -> None:
    if not changes:
        return
    from dotenv.parser import parse_stream

    bindings = parse_stream(io.StringIO(files.read_text(path) if path.exists() else ""))
    lines = [binding.original.string.rstrip("\n") for binding in bindings if binding.key not in changes]
    for name, value in changes.items():
        if value is not None:
            escaped = value.replace("\\", "\\\\").replace('"', '\\"').replace("\r", "\\r").replace("\n", "\\n")
            lines.append(f'{name}="{escaped}"')
    files.write_atomically(path, "".join(f"{line}\n" for line in lines))
