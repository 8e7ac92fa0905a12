"""The `kanban` command. It loads only the verb that was asked for, because scripts and agents call it constantly."""

import io
import os
import sys
from collections.abc import Sequence

from taskyard.cli import parsing
from taskyard.cli.console import Console
from taskyard.cli.verbs import Call
from taskyard.model.errors import InvalidInput, StorageError, TaskyardError

_INTERRUPTED, _PIPE_CLOSED = 130, 141


def execute(arguments: Sequence[str], console: Console) -> int:
    """Run one command line, and give its exit code."""
    console.as_json = "--json" in arguments
    try:
        verb, options = parsing.parse(arguments)
        console.as_json = options.json
        with Call(console, options.board) as call:
            return verb.run(call, options) or 0
    except parsing.Help as wanted:
        console.write(str(wanted))
        return 0
    except TaskyardError as error:
        console.error(error)
        return 2 if isinstance(error, InvalidInput) else 1
    except BrokenPipeError:
        raise
    except OSError as error:
        console.error(StorageError(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}."))
        return 1


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    arguments = [os.fsencode(each).decode(errors="surrogateescape") for each in sys.argv[1:]]
    try:
        code = execute(arguments, Console(sys.stdout, sys.stderr))
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would complain again at exit
        code = _PIPE_CLOSED
    sys.exit(code)
