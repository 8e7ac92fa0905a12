"""The variables that a worker gets, and which of them are secret."""

import os
import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from taskyard.board import Board, Claim, servers
from taskyard.config import files
from taskyard.config.home import Home
from taskyard.config.memory import Memory
from taskyard.config.profiles import Profile
from taskyard.lanes.base import Lane

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
ALLOWED = (
    *("HOME", "PATH", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LANGUAGE", "DBUS_SESSION_BUS_ADDRESS"),
    *(*_PROXIES, "NO_PROXY", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("GIT_SSL_CAINFO", "NIX_SSL_CERT_FILE", "PIP_CERT"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "PYENV_VERSION", "NVM_DIR", "VOLTA_HOME", "PNPM_HOME"),
    *("BUN_INSTALL", "CARGO_HOME", "RUSTUP_HOME", "GOPATH", "GOROOT", "GOCACHE", "GOMODCACHE", "JAVA_HOME"),
    *("GRADLE_USER_HOME", "ANDROID_HOME", "DOTNET_ROOT", "GEM_HOME", "RBENV_ROOT", "ASDF_DATA_DIR", "MISE_DATA_DIR"),
    *("HOMEBREW_PREFIX", "DEVELOPER_DIR", "SDKROOT"),
)
ALLOWED_PREFIXES = ("XDG_", "LC_")


def build(board: Board, claim: Claim, profile: Profile, lane: Lane, inherited: Mapping[str, str]) -> dict[str, str]:
    env = {
        name: value
        for name, value in inherited.items()
        if name in ALLOWED or name in lane.settings or name.startswith(ALLOWED_PREFIXES)
    }
    private = {name: inherited[name] for name in (*lane.login_tokens, *profile.pass_env) if name in inherited}
    private |= board.home.profiles.variables(profile.name)
    secret = [name for name, value in private.items() if _could_be_secret(name, value)]
    secret += [name for name in _PROXIES if "@" in env.get(name, "")]
    env |= private
    workspace = board.workspace(claim.task)
    return env | {
        "PATH": f"{command_path(board.home).parent}{os.pathsep}{env.get('PATH', os.defpath)}",
        "PWD": workspace,
        "KANBAN_MEMORY": str(Memory(board.home.profiles.directory(profile.name), claim.task.tenant).prepare()),
        "KANBAN_SECRETS": " ".join(secret),
        **identity(board, claim),
    }


def identity(board: Board, claim: Claim) -> dict[str, str]:
    """The variables that make `kanban` act as this run."""
    return {
        "KANBAN_HOME": str(board.home.path),
        "KANBAN_BOARD": board.slug,
        "KANBAN_DB": servers.location(board.dir),
        "KANBAN_TASK": claim.task.id,
        "KANBAN_RUN_ID": str(claim.run.id),
        "KANBAN_CLAIM_LOCK": claim.run.claim_lock or "",
        "KANBAN_WORKSPACE": board.workspace(claim.task),
        "KANBAN_WORKSPACES_ROOT": str(board.dir.workspaces),
        "KANBAN_BRANCH": "",
        "KANBAN_PROFILE": claim.run.profile or "",
        "KANBAN_TENANT": claim.task.tenant or "",
    }


def _could_be_secret(name: str, value: str) -> bool:
    """Masking `1`, a folder or a server's bare address everywhere would garble hand-offs and hide nothing."""
    if re.search("KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH", name.upper()):
        return len(value.strip()) >= 4
    is_path = os.path.isabs(value) and any(
        os.path.exists(each) and each != "/" for each in (value, os.path.dirname(value))
    )
    return len(value.strip()) >= 8 and not is_path and not re.fullmatch(r"https?://[\w.:\[\]-]+(/v\d)?/?", value)


def command_path(home: Home) -> Path:
    return home.path / "bin" / "kanban"


def install_command(home: Home) -> None:
    """Put `kanban` in a folder of its own, so that this Python's other programs do not shadow the worker's."""
    # -P keeps a workspace's own json.py or taskyard/ from being imported.
    script = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -E -m taskyard "$@"\n'
    path = command_path(home)
    if not path.exists() or files.read_text(path) != script:
        files.write_atomically(path, script, 0o700)
