"""What an agent's attendant is given, and how its verdict is read."""

import json
import shlex
import sys
from pathlib import Path

from taskyard.board import Board, Claim
from taskyard.config import files
from taskyard.dispatch import environment
from taskyard.host.rundir import RunDir
from taskyard.lanes import guidance
from taskyard.lanes.agent import TurnEnd
from taskyard.lanes.base import Exit, Job, Launch, ordinary_ending, quoting
from taskyard.model.records import Ending


def launch(board: Board, claim: Claim, job: Job, run_dir: RunDir) -> Launch:
    brief = {
        "profile": job.profile._asdict(),
        "system": guidance.for_tools(job),
        "readable": [str(board.dir.attachments), *map(str, job.persona.folders)],
    }
    Path(run_dir.brief).write_text(json.dumps(brief), encoding="utf-8")
    # Most agents filter the environment of a server, and none says why one failed. The script sees to both.
    variables = environment.identity(board, claim) | {"KANBAN_SECRETS": job.env["KANBAN_SECRETS"]}
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
    server = Path(run_dir.server)
    server.write_text(
        f"#!/bin/sh\n{exports}exec {shlex.quote(job.kanban)} mcp 2>>{shlex.quote(run_dir.server_errors)}\n",
        encoding="utf-8",
    )
    server.chmod(0o700)
    return Launch([sys.executable, "-P", "-E", "-m", "taskyard.dispatch.attendant", run_dir.path], job.context)


def ending(run_dir: RunDir, exited: Exit) -> Ending | None:
    """None if the attendant did not live to give a verdict."""
    try:
        end = TurnEnd(**json.loads(files.read_text(Path(run_dir.verdict))))
    except (FileNotFoundError, ValueError):
        return None
    match end.failure:
        case None:
            return ordinary_ending(exited._replace(code=0), end.words)
        case "account":
            return Ending(
                "respawn_guarded", f"The agent's account was refused: {end.words}", details={"reason": "blocker_auth"}
            )
        case "rate_limited":
            return Ending("rate_limited", end.words, resets_ms=end.resets_ms)
        case "spawn_failed":
            return Ending("spawn_failed", f"The agent could not start. {end.words}")
    return Ending(
        "crashed", quoting(f"The agent failed{f' with code {end.exit_code}' if end.exit_code else ''}.", end.words)
    )
