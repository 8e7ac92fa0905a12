"""Completion scripts for bash and zsh, generated from the verbs' own parsers."""

import re
from argparse import Action, ArgumentParser, Namespace

from taskyard.cli import candidates, parsing, verbs
from taskyard.cli.verbs import Call, arg, verb

# Each script asks `kanban completion --list` for the words that depend on the home.
_LOOK_UP = {
    "bash": """
_kanban_look_up() {
  local board= pattern='--board[= ]+([[:alnum:]_-]+)'
  [[ $COMP_LINE =~ $pattern ]] && board=${BASH_REMATCH[1]}
  kanban completion bash --list "$1" --typed="$2" --board="$board" 2>/dev/null
}
_kanban_tasks_or_files() { _kanban_look_up tasks "$1"; compgen -f -- "$1"; }
""",
    "zsh": """
_kanban_look_up() {
  local board= pattern='--board[= ]+([[:alnum:]_-]+)' MATCH MBEGIN MEND
  local -a found match mbegin mend
  [[ $BUFFER =~ $pattern ]] && board=$match[1]
  found=(${(f)"$(kanban completion zsh --list $1 --typed="$PREFIX" --board="$board" 2>/dev/null)"})
  _describe $1 found
}
_kanban_tasks_or_files() { _kanban_look_up tasks; _files; }
""",
}


@verb(
    arg("shell", choices=tuple(_LOOK_UP), help="the shell to print a script for"),
    arg("--list", choices=candidates.LOOKED_UP, help="print these candidates instead; the script calls this"),
    arg("--typed", metavar="TEXT", default="", help="with --list, the start of the word"),
    examples="kanban completion bash\nkanban completion zsh",
)
def completion(call: Call, options: Namespace) -> None:
    """Print a script that completes verbs, flags, task ids, profiles and boards.

    For bash, add to ~/.bashrc:                eval "$(kanban completion bash)"
    For zsh, add to ~/.zshrc, after compinit:  eval "$(kanban completion zsh)"
    """
    if options.list is None:
        text = script(options.shell)
        call.out.result({"shell": options.shell, "script": text}, text)
        return
    found = candidates.look_up(options.list, options.typed, call.slug)
    lines = [f"{word}:{hint}" if hint and options.shell == "zsh" else word for word, hint in found.items()]
    if lines or call.out.as_json:
        call.out.result(found, "\n".join(lines))


def script(shell: str) -> str:
    import shtab

    functions = "".join(f'_kanban_{what}() {{ _kanban_look_up {what} "$1"; }}\n' for what in candidates.LOOKED_UP)
    text = shtab.complete(_tree(), shell, preamble=_LOOK_UP[shell] + functions)
    # shtab has zsh complete only the first word of an argument that takes several.
    return re.sub(r'(?m)^  "\(\*\)::?', '  "*:', text)


def _tree() -> ArgumentParser:
    """Every verb under one parser, which is the form that shtab reads."""
    root = ArgumentParser(prog="kanban")
    root.add_argument("-V", "--version", action="store_true", help="print the version")
    _mark("", parsing.add_common_flags(root))
    families = {"": root.add_subparsers()}
    for name in verbs.MODULES:
        family, _, word = name.rpartition(" ")
        if family not in families:
            members = [each.partition(" ")[2] for each in verbs.MODULES if each.startswith(f"{family} ")]
            # `mcp` is a verb as well as a family.
            parent = families[""].choices.get(family) or families[""].add_parser(family, help=", ".join(members))
            families[family] = parent.add_subparsers()
        loaded = verbs.load(name)
        aliases = [alias.rpartition(" ")[2] for alias, meant in verbs.ALIASES.items() if meant == name]
        parser = families[family].add_parser(word, aliases=aliases, help=loaded.description.splitlines()[0])
        _mark(name, parsing.add_arguments(parser, loaded))
    return root


def _mark(name: str, actions: list[Action]) -> None:
    import shtab

    completers: dict[str | None, object] = {"files": shtab.FILE, "directories": shtab.DIRECTORY}
    completers |= {what: dict.fromkeys(_LOOK_UP, f"_kanban_{what}") for what in candidates.LOOKED_UP}
    for action in actions:
        if words := candidates.choices(name, action):
            action.choices = words
        elif action.metavar == "[ID] FILE":
            vars(action)["complete"] = dict.fromkeys(_LOOK_UP, "_kanban_tasks_or_files")
        elif completer := completers.get(candidates.kind(name, action)):
            vars(action)["complete"] = completer
        action.metavar = None  # shtab writes it unescaped, and to zsh a colon in it ends the field.
