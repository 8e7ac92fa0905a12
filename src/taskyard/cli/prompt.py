"""The prompt of `kanban shell`: its completion and its history."""

import re
import shlex
from argparse import Action, ArgumentParser
from collections.abc import Iterable
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory

from taskyard.cli import candidates, parsing, verbs
from taskyard.cli.shell import NOT_HERE, without_program

_MAY_HOLD_A_SECRET = r"--env\b|--database\b|://[^/\s]*:[^/\s]*@"


def session(history: Path, slug: str | None) -> PromptSession[str]:
    history.touch(0o600)
    history.chmod(0o600)
    return PromptSession(history=_History(history), completer=VerbCompleter(slug), complete_while_typing=False)


class _History(FileHistory):
    def store_string(self, string: str) -> None:
        if not re.search(_MAY_HOLD_A_SECRET, string):
            super().store_string(string)


class VerbCompleter(Completer):
    def __init__(self, slug: str | None) -> None:
        self._slug = slug

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        typed = document.get_word_before_cursor(WORD=True)
        try:
            words = without_program(shlex.split(document.text_before_cursor.removesuffix(typed)))
        except ValueError:
            return []  # Inside quotes, where free text goes.
        if typed.startswith("--") and "=" in typed:
            flag, _, typed = typed.partition("=")
            words.append(flag)
        named = re.findall(r"--board[= ]+([\w-]+)", document.text)
        found = self._candidates(words, typed, named[-1] if named else self._slug)
        return [Completion(word, -len(typed), display_meta=hint) for word, hint in found.items()]

    def _candidates(self, words: list[str], typed: str, slug: str | None) -> dict[str, str]:
        if words[-1:] == ["--board"]:
            return candidates.look_up("boards", typed, slug)
        _, words = parsing.leading_flags(words)
        asks_for_help = words[:1] == ["help"]
        if asks_for_help or (found := parsing.find_verb(words)) is None:
            return _starting(typed, _next_words(words[asks_for_help:]))
        name, rest = found
        actions = parsing.add_arguments(ArgumentParser(), verbs.load(name))
        flags = {flag: action for action in actions for flag in action.option_strings}
        if typed.startswith("-"):
            return _starting(typed, {flag: action.help or "" for flag, action in flags.items()} | {"--help": ""})
        if (action := _expected(rest, flags, [each for each in actions if not each.option_strings])) is None:
            return {}
        what = candidates.kind(name, action)
        if what in candidates.LOOKED_UP:
            return candidates.look_up(what, typed, slug)
        if what:
            paths = PathCompleter(only_directories=what == "directories")
            found_paths = paths.get_completions(Document(typed), CompleteEvent())
            return {shlex.quote(typed + each.text): "" for each in found_paths}
        return _starting(typed, dict.fromkeys(candidates.choices(name, action), ""))


def _starting(typed: str, words: dict[str, str]) -> dict[str, str]:
    return {word: hint for word, hint in words.items() if word.startswith(typed)}


def _next_words(words: list[str]) -> dict[str, str]:
    """The words that continue a verb's name."""
    found = {} if words else {"help": "List the verbs.", "exit": "Leave the shell."}
    for name in verbs.MODULES:
        parts = name.split()
        if parts[: len(words)] == words and (left := parts[len(words) :]) and name not in NOT_HERE:
            found[left[0]] = "" if left[1:] else verbs.load(name).description.splitlines()[0]
    return dict(sorted(found.items()))


def _expected(words: list[str], flags: dict[str, Action], positionals: list[Action]) -> Action | None:
    """The argument that the next word would fill."""
    awaiting: Action | None = None
    for word in words:
        if word.startswith("-") and (word in flags or word.startswith("--")):
            awaiting = flags[word] if word in flags and flags[word].nargs != 0 else None
        elif awaiting:
            awaiting = awaiting if awaiting.nargs in ("*", "+") else None
        elif positionals and str(positionals[0].metavar).startswith("[ID] "):  # Only its first word is an id.
            positionals[0].metavar = str(positionals[0].metavar).removeprefix("[ID] ")
        elif positionals and positionals[0].nargs not in ("*", "+"):
            positionals = positionals[1:]
    return awaiting or next(iter(positionals), None)
