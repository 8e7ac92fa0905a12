"""From a command line to a verb and its options."""

from argparse import Action, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

from taskyard import __version__
from taskyard.cli import verbs
from taskyard.cli.verbs import ALIASES, GROUPS, MODULES, Verb
from taskyard.model import values
from taskyard.model.errors import InvalidInput

_OVERVIEW = """\
Taskyard: a durable task board for AI agents.

usage: kanban [--board SLUG] VERB [...] [--json]
"""
_FIRST_STEPS = """
Examples:
  kanban init
  kanban create "Fix the failing test" --assignee claude --workspace "dir:$PWD"
  kanban run

`kanban VERB --help` has the flags and more examples. Data lives in $KANBAN_HOME, by default ~/.kanban.
"""
_REPLACED = {"daemon": "serve", "gateway": "serve", "schedule": "block ID REASON --kind hold"}  # verbs of Hermes Kanban
_LITERAL = "\0"  # marks the words after `--`, which `parse_intermixed_args` would take for flags


class Help(Exception):
    """Carries the text that was asked for in place of a verb's work."""


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InvalidInput(f"{message.replace(_LITERAL, '')}. See `{self.prog} --help`.", code="usage")


def parse(arguments: Sequence[str]) -> tuple[Verb, Namespace]:
    name, rest = _split(list(arguments))
    verb = verbs.load(name)
    if "--" in rest:
        end = rest.index("--")
        rest[end:] = [_LITERAL + word for word in rest[end + 1 :]]
    parser = parser_for(name, verb)
    if "-h" in rest or "--help" in rest:
        raise Help(parser.format_help())
    parser.usage = ""  # Otherwise every parse would lay it out first.
    return verb, parser.parse_intermixed_args(rest)


def parser_for(name: str, verb: Verb) -> Parser:
    parser = Parser(
        prog=f"kanban {name}",
        description=verb.description,
        epilog="Examples:\n" + "\n".join(f"  {line.strip()}" for line in verb.examples.strip().splitlines()),
        # A fixed width spares argparse an import of shutil.
        formatter_class=partial(RawDescriptionHelpFormatter, width=100, max_help_position=32),
        allow_abbrev=False,
    )
    add_arguments(parser, verb)
    return parser


def add_arguments(parser: ArgumentParser, verb: Verb) -> list[Action]:
    actions = []
    for names, options in verb.arguments:
        literal: dict[str, Any] = {} if names[0].startswith("-") else {"type": lambda word: word.removeprefix(_LITERAL)}
        actions.append(parser.add_argument(*names, **options | literal))
    return actions + add_common_flags(parser)


def add_common_flags(parser: ArgumentParser) -> list[Action]:
    return [
        parser.add_argument("--json", action="store_true", help="print JSON"),
        parser.add_argument("--board", metavar="SLUG", help="use this board"),
    ]


def leading_flags(words: list[str]) -> tuple[list[str], list[str]]:
    """The flags that every verb has may come before it. Gives those, and the other words."""
    before: list[str] = []
    while words and words[0].partition("=")[0] in ("--board", "--json"):
        taken = 2 if words[0] == "--board" else 1
        before, words = before + words[:taken], words[taken:]
    return before, words


def find_verb(words: list[str]) -> tuple[str, list[str]] | None:
    """The name of the verb that the words start with, and the words after it."""
    for length in (2, 1):
        name = " ".join(words[:length])
        if (name := ALIASES.get(name, name)) in MODULES:
            return name, words[length:]
    return None


def _split(words: list[str]) -> tuple[str, list[str]]:
    """The verb's name, and all other words."""
    before, words = leading_flags(words)
    if words[:1] == ["help"]:
        words = [*words[1:], "--help"]
    if not words or words[0] in ("-h", "--help"):
        raise Help(_overview())
    if words[0] in ("-V", "--version"):
        raise Help(f"kanban {__version__}\n")
    if found := find_verb(words):
        return found[0], before + found[1]
    if family := [name for name in MODULES if name.startswith(f"{words[0]} ")]:
        if words[1:] in ([], ["-h"], ["--help"]):
            raise Help(f"usage: kanban {words[0]} VERB [...]\n\n{_listing(family)}")
        hint = values.suggestion(words[1], [name.partition(" ")[2] for name in family])
        raise InvalidInput(f"Unknown verb {values.shown(words[1])} after {words[0]}. {hint}", code="usage")
    if words[0] in _REPLACED:
        raise InvalidInput(f"There is no verb {words[0]}. Use `kanban {_REPLACED[words[0]]}`.", code="usage")
    hint = values.suggestion(words[0], dict.fromkeys(name.partition(" ")[0] for name in MODULES))
    what = "flag" if words[0].startswith("-") else "verb"
    raise InvalidInput(f"Unknown {what} {values.shown(words[0])}. {hint}", code="usage")


def _overview() -> str:
    groups = (
        f"{title}:\n{_listing([name for names in group.values() for name in names.split(', ')])}"
        for title, group in GROUPS.items()
    )
    return "\n".join([_OVERVIEW, *groups]) + _FIRST_STEPS


def _listing(names: Sequence[str]) -> str:
    return "".join(f"  {name:<20}{verbs.load(name).description.splitlines()[0]}\n" for name in names)
