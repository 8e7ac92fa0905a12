"""`kanban serve` as a service of the user's own manager: systemd, or launchd on macOS."""

import hashlib
import os
import plistlib
import re
import shlex
import subprocess
import sys
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

from taskyard import lanes
from taskyard.config import files
from taskyard.config.home import Home
from taskyard.dispatch import environment
from taskyard.model.errors import Refused, TaskyardError

_MARK = "Written by `kanban service install`, which replaces this file."
_SET_BY_THE_MANAGER = ("HOME", "USER", "LOGNAME", "SHELL")
_MANAGER_SECONDS = 120


class ManagerFailed(TaskyardError):
    code = "service_manager"


class Service(ABC):
    name: str
    path: Path
    logs: str  # the command that shows them
    lingering: str

    def __init__(self, home: Path) -> None:
        self.home = home
        real = os.path.realpath(home)
        usual = real == os.path.realpath(os.path.expanduser("~/.kanban"))
        self.stem = "taskyard" if usual else f"taskyard-{hashlib.sha256(os.fsencode(real)).hexdigest()[:8]}"
        self.argv = [sys.executable, "-P", "-E", "-m", "taskyard", "serve"]
        # Nothing else of the caller's environment: any of it could be a secret.
        self.env = {"KANBAN_HOME": str(home), "PATH": os.environ.get("PATH", os.defpath)}

    @abstractmethod
    def text(self) -> str: ...

    @abstractmethod
    def activate(self, *, start: bool) -> None:
        """Have it start at each login, and with `start` also now, in place of one that is running."""

    @abstractmethod
    def deactivate(self) -> None: ...

    def is_installed(self) -> bool:
        """Refuses a file of this name that something else wrote."""
        if not os.path.lexists(self.path):
            return False
        if not self.path.is_file() or _MARK.encode() not in self.path.read_bytes():
            raise Refused(
                f"{self.path} was not written by `kanban service install`, and was left as it is. "
                "Give it another name first.",
                code="exists",
            )
        return True

    def write(self) -> None:
        self.is_installed()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        files.write_atomically(self.path, self.text(), 0o644)

    def remove(self) -> None:
        self.path.unlink()

    def warnings(self, home: Home) -> list[str]:
        """What works from this terminal, and will not from the service."""
        found = []
        for name in home.profiles.names():
            try:
                profile = home.profiles.get(name)
                lane = lanes.get(profile.lane)
                given = {*self.env, *_SET_BY_THE_MANAGER, *home.profiles.variables(name)}
            except TaskyardError as error:
                found.append(str(error))
                continue
            network = [each for each in environment.ALLOWED if re.search("(?i)proxy|cert|_ca_?", each)]
            inherited = [each for each in (*lane.settings, *lane.login_tokens, *network) if os.environ.get(each)]
            if missing := [each for each in dict.fromkeys((*profile.pass_env, *inherited)) if each not in given]:
                found.append(
                    f"The service will not have {', '.join(missing)} to pass to profile {name}. "
                    f"Put what it needs in {home.profiles.file(name).with_name('.env')}, as NAME=value."
                )
        libpq = sorted(name for name in os.environ if re.fullmatch("PG[A-Z]+", name))
        if libpq and any(home.board_dir(slug).on_postgres for slug in home.slugs()):
            found.append(
                f"The service will not have {', '.join(libpq)} to reach PostgreSQL. "
                "Put what it needs in the board's URL, or the password in ~/.pgpass."
            )
        try:
            if not home.settings.dispatch_in_gateway:
                found.append("The service will start no workers until `kanban config unset dispatch_in_gateway`.")
        except TaskyardError as error:
            found.append(f"The service cannot start until this is mended: {error}")
        return found


class Systemd(Service):
    lingering = "It stops when you log out, unless your user lingers: `loginctl enable-linger`."

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self.name = f"{self.stem}.service"
        configuration = os.environ.get("XDG_CONFIG_HOME", "")
        base = Path(configuration) if os.path.isabs(configuration) else Path.home() / ".config"
        self.path = base / "systemd" / "user" / self.name
        self.logs = f"journalctl --user -u {self.name}"

    def text(self) -> str:
        # systemd refuses these characters in a program's path, or reads them differently there; not in an argument.
        argv = ["/usr/bin/env", *self.argv] if re.search(r"""["'\\$\x00-\x1f\x7f]""", self.argv[0]) else self.argv
        lines = [
            f"# {_MARK}",
            f"# Keep changes of your own apart: systemctl --user edit {self.name}",
            "[Unit]",
            "Description=Taskyard dispatcher",
            "",
            "[Service]",
            # `$` starts a variable in a command line, and is plain text in Environment=.
            "ExecStart=" + " ".join(_quoted(word).replace("$", "$$") for word in argv),
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in self.env.items()),
            "Restart=on-failure",
            "RestartSec=5",
            "# Workers outlive the dispatcher, and the dispatcher outlives a worker that runs out of memory.",
            "KillMode=process",
            "OOMPolicy=continue",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return "\n".join(lines) + "\n"

    def activate(self, *, start: bool) -> None:
        _ask("systemctl", "--user", "daemon-reload")
        _ask("systemctl", "--user", "enable", self.name)
        if start:
            _ask("systemctl", "--user", "restart", self.name)

    def deactivate(self) -> None:
        _ask("systemctl", "--user", "disable", "--now", self.name)

    def remove(self) -> None:
        super().remove()
        with suppress(ManagerFailed):  # A manager that is not running has nothing to forget.
            _ask("systemctl", "--user", "daemon-reload")


class Launchd(Service):
    lingering = "It runs while you are logged in."

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self.name = f"local.{self.stem}"
        self.path = Path.home() / "Library" / "LaunchAgents" / f"{self.name}.plist"
        self._log = str(home / "serve.log")
        self._domain = f"gui/{os.getuid()}"
        self.logs = shlex.join(["tail", "-f", self._log])

    def text(self) -> str:
        job = {
            "Label": self.name,
            "ProgramArguments": self.argv,
            "EnvironmentVariables": self.env,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "AbandonProcessGroup": True,
            "StandardOutPath": self._log,
            "StandardErrorPath": self._log,
        }
        return plistlib.dumps(job).decode().replace("<plist ", f"<!-- {_MARK} -->\n<plist ", 1)

    def activate(self, *, start: bool) -> None:
        if start:  # At login, launchd loads whatever is in the folder.
            with suppress(ManagerFailed):  # It is loaded only if it was installed before.
                self.deactivate()
            _ask("launchctl", "bootstrap", self._domain, str(self.path))

    def deactivate(self) -> None:
        _ask("launchctl", "bootout", f"{self._domain}/{self.name}")


def for_home(home: Path) -> Service:
    return Launchd(home) if sys.platform == "darwin" else Systemd(home)


def _quoted(word: str) -> str:
    """One word by the rules of systemd.syntax(7), with `%` kept from starting a specifier."""
    escaped = re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%")
    # A surrogate stands for a byte of a path that is not UTF-8.
    return '"' + re.sub("[\x00-\x1f\x7f\udc80-\udcff]", lambda found: f"\\x{ord(found[0]) & 0xFF:02x}", escaped) + '"'


def _ask(*command: str) -> None:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_MANAGER_SECONDS
        )
    except FileNotFoundError:
        raise ManagerFailed(f"{command[0]} is not on PATH.") from None
    except subprocess.TimeoutExpired:
        raise ManagerFailed(f"`{shlex.join(command)}` gave no answer in {_MANAGER_SECONDS} s.") from None
    if done.returncode:
        said = " ".join(done.stderr.split()).rstrip(".") or f"exit code {done.returncode}"
        raise ManagerFailed(f"`{shlex.join(command)}` failed: {said}.")
