"""`kanban shell`: many command lines in one process, typed or from a script."""

import re
import shlex
import signal
import sys
import traceback
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from taskyard import cli
from taskyard.cli import parsing
from taskyard.cli.console import Console
from taskyard.cli.verbs import Call, verb
from taskyard.config.home import Home
from taskyard.model import limits
from taskyard.model.errors import InvalidInput, LimitExceeded

NOT_HERE = ("shell", "mcp")  # They would take standard input over.
_INTERRUPTED = 130
_LINE_BYTES = 128 * 1024
_TOO_LONG = f"The line is over the limit of {limits.size(_LINE_BYTES)}. Give long text in a file, as with --body-file."
_COMMAND = r"""(?s)(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\n])+"""  # up to a line break outside quotes


@verb(examples="kanban shell\nkanban shell --board website")
def shell(call: Call, options: Namespace) -> int:
    """Type verbs at a prompt, with completion and history.

    Ctrl-C stops the current verb; `exit` or Ctrl-D leaves. With a pipe or a file as standard input, it runs each
    line, and exits 1 if any failed.
    """
    runner = _Runner(call)
    return _converse(runner, call) if sys.stdin.isatty() else _run_script(runner, call.out)


def without_program(words: list[str]) -> list[str]:
    return words[1:] if words[:1] in (["kanban"], ["/kanban"]) else words


class _Runner:
    def __init__(self, call: Call) -> None:
        self._out = call.out
        self._defaults = ([f"--board={call.slug}"] if call.slug else []) + (["--json"] if call.out.as_json else [])
        self.finished = False

    def run(self, line: str) -> int:
        """Gives the exit code. Nothing that goes wrong in a line ends the shell, except losing its output."""
        try:
            if not line.strip() or line.lstrip().startswith("#"):
                return 0
            words = _words(line)
            if words in (["exit"], ["quit"]):
                self.finished = True
                return 0
            with _signals_restored():
                return cli.execute([*self._defaults, *words], Console(self._out.out, self._out.err))
        except (InvalidInput, LimitExceeded) as error:
            self._out.error(error)
            return 2
        except KeyboardInterrupt:
            self._out.note("")
            return _INTERRUPTED
        except BrokenPipeError:
            raise
        except Exception:
            self._out.note(traceback.format_exc())
            return 1
        finally:
            self._out.out.flush()


def _words(line: str) -> list[str]:
    if len(line) > _LINE_BYTES:
        raise LimitExceeded(_TOO_LONG)
    try:
        words = without_program(shlex.split(line))
    except ValueError as error:
        raise InvalidInput(f"{error}. Close the quote, or put \\ before a quote or \\ that is text.") from None
    name, rest = parsing.find_verb(parsing.leading_flags(words)[1]) or ("", [])
    if name in NOT_HERE and not {"-h", "--help"} & set(rest):
        raise InvalidInput(f"`{name}` needs standard input to itself. Run `kanban {name}` outside this shell.")
    return words


@contextmanager
def _signals_restored() -> Iterator[None]:
    before = {number: signal.getsignal(number) for number in signal.valid_signals()}
    try:
        yield
    finally:
        for number, handler in before.items():
            if signal.getsignal(number) != handler:
                signal.signal(number, handler)


def _converse(runner: _Runner, call: Call) -> int:
    from taskyard.cli import prompt

    home = Home()
    session = prompt.session(home.path / "shell_history", call.slug)
    call.out.note("Tab completes, `help` lists the verbs, and Ctrl-D leaves.")
    while not runner.finished:
        try:
            text = session.prompt(f"kanban ({call.slug or home.current_slug()})> ")
            for line in re.findall(_COMMAND, text):  # Several, if they were pasted.
                if runner.run(line) == _INTERRUPTED or runner.finished:
                    break
        except KeyboardInterrupt:
            continue
        except EOFError:
            break
    return 0


class _TakenInput:
    """Stands in for standard input, so that a `-` cannot swallow the rest of the script."""

    @property
    def buffer(self) -> NoReturn:
        raise InvalidInput("Standard input holds the script, so `-` cannot be read. Give the text, or a file.")


def _run_script(runner: _Runner, out: Console) -> int:
    script, failed, number = sys.stdin, False, 0
    sys.stdin = _TakenInput()
    try:
        while not runner.finished and (line := script.buffer.readline(_LINE_BYTES + 1)):
            number += 1
            if len(line) > _LINE_BYTES:
                raise LimitExceeded(f"Stopped at line {number}. {_TOO_LONG}")
            code = runner.run(line.decode("utf-8-sig", errors="surrogateescape"))
            if code == _INTERRUPTED:
                return code
            if code and not out.as_json:
                out.note(f"kanban: line {number} exited with {code}.")
            failed |= code != 0
    finally:
        sys.stdin = script
    return int(failed)
