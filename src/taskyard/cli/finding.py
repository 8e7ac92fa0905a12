"""Verbs that look across the board."""

import time
from argparse import Namespace
from collections import Counter

from taskyard.board.finding import SEARCH_LIMIT
from taskyard.cli.console import STYLES, Console, cell
from taskyard.cli.verbs import Call, arg, flag, verb
from taskyard.host.terminal import printable
from taskyard.model import values
from taskyard.model.states import STATUSES

_ITEMS_ON_A_TERMINAL = 50
_OF_A_KIND_ON_A_TERMINAL = 5
_SEVERITY_STYLES = {"warning": "yellow", "error": "red", "critical": "bold red"}
_MERMAID_EDGES, _MERMAID_CHARACTERS = 500, 50_000  # Mermaid 11's default maxEdges and maxTextSize


def _heading(out: Console, *parts: tuple[str, str]) -> None:
    """One line of (text, style), cut at the terminal's edge."""
    from rich.text import Text

    out.rich.print(Text("  ").join(Text(cell(text), style) for text, style in parts), no_wrap=True, overflow="ellipsis")


def _paragraph(out: Console, text: str) -> None:
    from rich.text import Text

    for line in Text(printable(text).strip()).wrap(out.rich, max(20, out.rich.width - 2)) if text.strip() else ():
        out.line(f"  {line.plain}".rstrip())


@verb(
    arg("words", metavar="WORD", nargs="+", help="all must match; keep the quotes of a phrase: '\"time zone\"'"),
    arg("--status", metavar="STATUS", action="append", help=f"{', '.join(STATUSES)}; may be repeated"),
    arg("--assignee", metavar="PROFILE", help="a profile, or none"),
    arg("--tenant", metavar="NAME", help="only this tenant's"),
    flag("--archived", "include archived tasks"),
    arg("--limit", metavar="N", default=SEARCH_LIMIT, help=f"at most this many (default: {SEARCH_LIMIT})"),
    examples="kanban search export timeout\nkanban search '\"time zone\"' --status done\nkanban search 数据库 --json",
)
def search(call: Call, options: Namespace) -> None:
    """Find tasks by the words in them, their comments and their hand-offs."""
    out = call.out
    hits = call.board.search(
        " ".join(options.words),
        status=[status for given in options.status or () for status in given.split(",")],
        assignee=options.assignee,
        tenant=options.tenant,
        archived=options.archived,
        limit=options.limit,
    )
    if out.as_json:
        return out.json([hit.as_json(call.board) for hit in hits])
    if not (hits and out.is_terminal):
        rows = [(task.id, task.status, task.assignee, task.title, ",".join(where), text) for task, where, text in hits]
        hint = "" if options.archived or options.status else " Add --archived to search archived tasks too."
        return out.table((), rows, f"No task matches.{hint}")
    for task, where, snippet in hits:
        _heading(out, (task.id, "bold"), (task.status, STYLES[task.status]), (task.title, ""))
        _paragraph(out, f"in {', '.join(where)}" + ("" if snippet == task.title else f": {snippet}"))
    if len(hits) == int(options.limit):
        out.note(f"These are the best {len(hits)}. Set --limit for more.")
    return None


@verb(
    arg("--limit", metavar="N", help=f"at most this many (default: all, or {_ITEMS_ON_A_TERMINAL} on a terminal)"),
    examples="kanban inbox\nkanban inbox --json",
)
def inbox(call: Call, options: Namespace) -> None:
    """List all that waits for a person, with the command that answers it."""
    out = call.out
    default = _ITEMS_ON_A_TERMINAL if out.is_terminal and not out.as_json else None
    limit = default if options.limit is None else values.positive(options.limit, "limit")
    items = call.board.inbox()
    shown = items[:limit]
    if out.as_json:
        return out.json([item.as_json() for item in shown])
    if not (items and out.is_terminal):
        rows = [(item.task and item.task.id, item.kind, item.title, item.text, item.command) for item in shown]
        return out.table((), rows, "Nothing waits for a person.")
    for item in shown:
        age = values.spell_duration(time.time() - item.since_ms / 1000)
        task_id = [(item.task.id, "bold")] if item.task else []
        _heading(out, *task_id, (item.kind, "yellow"), (age, "dim"), (item.title, ""))
        _paragraph(out, item.text)
        out.line("".join(f"  $ {command}\n" for command in item.commands))
    if len(shown) < len(items):
        out.note(f"There are {len(items) - len(shown):,} more. Set --limit to see them.")
    return None


@verb(
    arg("--severity", metavar="LEVEL", default="warning", help="warning, error or critical: this and worse"),
    arg("--task", metavar="ID", help="only this task"),
    examples="kanban diagnostics\nkanban diagnostics --severity error --json\nkanban diagnostics --task t_1a2b3c4d",
)
def diagnostics(call: Call, options: Namespace) -> None:
    """Report stranded, deadlocked, failing and overlong work."""
    out = call.out
    report = call.board.diagnostics(options.task, severity=options.severity)
    if out.as_json:
        return out.json([each.as_json() for each in report])
    found = [(each.task, diagnostic) for each in report for diagnostic in each.diagnostics]
    if not (found and out.is_terminal):
        rows = [
            (task and task.id, each.severity, each.kind, each.title, each.detail, each.actions[0].command)
            for task, each in found
        ]
        return out.table((), rows, "Nothing to report.")
    seen: Counter[str] = Counter()
    for task, each in found:
        seen[each.kind] += 1
        if seen[each.kind] <= _OF_A_KIND_ON_A_TERMINAL:
            severity = (each.severity, _SEVERITY_STYLES[each.severity])
            _heading(
                out, (task.id if task else "board", "bold"), severity, (task.title if task else call.board.slug, "")
            )
            _paragraph(out, f"{each.title} ({each.kind}). {each.detail}")
            out.line("".join(f"  {label}: {command}\n" for label, command in each.actions))
    for kind, count in seen.items():
        if count > _OF_A_KIND_ON_A_TERMINAL:
            out.note(f"{count - _OF_A_KIND_ON_A_TERMINAL:,} more are {kind}. A pipe or --json lists them all.")
    return None


@verb(examples="kanban assignees\nkanban assignees --json")
def assignees(call: Call, options: Namespace) -> None:
    """List profiles and the names on tasks, with counts."""
    found = call.board.assignees()
    if call.out.as_json:
        return call.out.json([each._asdict() for each in found])
    rows = [
        (name, "yes" if on_disk else "no", ", ".join(f"{status} {n}" for status, n in counts.items()) or None)
        for name, on_disk, counts in found
    ]
    return call.out.table(("NAME", "PROFILE", "TASKS"), rows, "There are no profiles yet. `kanban init` makes some.")


@verb(
    arg("task_id", metavar="ID", nargs="?", help="draw what is around this task (default: all unfinished work)"),
    arg("--format", choices=("tree", "mermaid"), default="tree"),
    flag("--archived", "include archived tasks"),
    examples="kanban graph\nkanban graph t_1a2b3c4d\nkanban graph --format mermaid",
)
def graph(call: Call, options: Namespace) -> None:
    """Draw which tasks wait for which."""
    out = call.out
    form = values.one_of(options.format, "format", ("tree", "mermaid"))
    found = call.board.graph(options.task_id, archived=options.archived)
    if form == "mermaid":
        text = "\n".join(found.mermaid())
        out.result(found.as_json() | {"mermaid": text}, text)
        if len(found.edges) > _MERMAID_EDGES or len(text) > _MERMAID_CHARACTERS:
            out.warn("Mermaid may need a higher maxEdges or maxTextSize to draw a graph of this size.")
    elif out.as_json:
        out.json(found.as_json())
    elif not found.nodes:
        out.note("There is no unfinished work. `kanban graph ID` draws what is around any task.")
    elif out.is_terminal:
        from rich.cells import cell_len, set_cell_size

        width = out.rich.width
        out.line(
            "\n".join(set_cell_size(each, width - 1) + "…" if cell_len(each) > width else each for each in found.tree())
        )
    else:
        out.line("\n".join(found.tree()))
