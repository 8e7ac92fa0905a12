"""Verbs that keep a board's data safe, move it and clear it out."""

import sys
from argparse import Namespace

from taskyard.board.keeping import Transfer
from taskyard.cli.verbs import Call, arg, flag, verb
from taskyard.model.errors import InvalidInput

_SOURCE = arg("file", metavar="FILE", help="a backup or an export; - for standard input")


@verb(
    arg("file", metavar="FILE", nargs="?", help="a new file, or a directory; by default backups/ in the home"),
    examples="kanban backup\nkanban backup --board default board.jsonl.gz",
)
def backup(call: Call, options: Namespace) -> None:
    """Save one board, with attachments and logs, while it runs.

    The file is checked by loading it. Settings, profiles, their secrets and workspaces are not in it.
    """
    if options.file == "-":
        raise InvalidInput("A backup goes to a file, where it can be checked. `kanban export` writes to a pipe.")
    done = call.board.backup(options.file)
    _report(call, done, f"Backed up board {done.board} to {done.path}")
    if call.slug is None and (others := [slug for slug in call.board.home.slugs() if slug != done.board]):
        call.out.note(f"Each other board needs its own backup, with --board: {', '.join(others)}.")


@verb(_SOURCE, examples="kanban restore board.jsonl.gz\nkanban restore board.jsonl.gz --board copy")
def restore(call: Call, options: Namespace) -> None:
    """Put a board back as a backup has it, even a damaged one.

    The backup is checked first, and what it replaces is kept. It is refused while the board has live workers.
    """
    source = sys.stdin.buffer if options.file == "-" else options.file
    done = call.board.restore(source, from_any_board=call.slug is not None)
    _report(call, done, f"Restored board {done.board}")


@verb(
    arg("file", metavar="FILE", nargs="?", default="-", help="a new file; by default standard output"),
    examples="kanban export board.jsonl\nkanban export | gzip > board.jsonl.gz",
)
def export(call: Call, options: Namespace) -> None:
    """Write a whole board as JSON Lines."""
    if options.file != "-":
        done = call.board.export(options.file)
        _report(call, done, f"Exported board {done.board} to {done.path}")
    else:
        call.out.warn(*call.board.export(sys.stdout.buffer).warnings)


@verb(_SOURCE, examples="kanban import board.jsonl --board copy\nkanban export | kanban import - --board copy")
def import_(call: Call, options: Namespace) -> None:
    """Load an export into an empty board, or a new one.

    It loads whole or not at all, and overwrites nothing. Tasks that were running are queued again.
    """
    done = call.board.import_(sys.stdin.buffer if options.file == "-" else options.file)
    _report(call, done, f"Imported into board {done.board}")


@verb(
    flag("--dry-run", "list what would go, and delete nothing"),
    arg("--event-retention-days", metavar="N", default="30", help="keep newer events (default 30; 0 keeps none)"),
    arg("--log-retention-days", metavar="N", default="30", help="keep newer logs (default 30; 0 keeps none)"),
    examples="kanban gc --dry-run\nkanban gc --event-retention-days 90",
)
def gc(call: Call, options: Namespace) -> int:
    """Delete old events and logs of closed tasks, and old trash.

    Tasks, runs, comments, attachments and dir: workspaces always stay.
    """
    done = call.board.gc(
        event_retention_days=options.event_retention_days,
        log_retention_days=options.log_retention_days,
        dry_run=options.dry_run,
    )
    paths = {name: list(map(str, getattr(done, name))) for name in ("logs", "trash", "strays")}
    counts = {"event": done.events, "log": len(done.logs), "trashed workspace": len(done.trash)}
    listing = [path for each in paths.values() for path in each] if options.dry_run else []
    total = _amounts(counts | {"stray file": len(done.strays)})
    call.out.result(
        {"dry_run": options.dry_run, "events": done.events, **paths, "warnings": done.warnings},
        "\n".join([*listing, f"{'Would delete' if options.dry_run else 'Deleted'} {total}."]),
    )
    call.out.warn(*done.warnings)
    return int(bool(done.warnings))


def _amounts(counts: dict[str, int]) -> str:
    plurals = {name: "tallies" if name == "tally" else f"{name}s" for name in counts}
    amounts = (f"{count:,} {name if count == 1 else plurals[name]}" for name, count in counts.items() if count)
    return ", ".join(amounts) or "nothing"


def _report(call: Call, done: Transfer, did: str) -> None:
    text = [f"{did}: {_amounts(done.counts)}."]
    if done.requeued:
        text.append(f"Queued again, since they were running: {', '.join(done.requeued)}.")
    if done.replaced:
        text.append(f"What it replaced is kept in {done.replaced}.")
    paths = {"path": done.path and str(done.path), "replaced": done.replaced and str(done.replaced)}
    call.out.result(done._asdict() | paths, "\n".join(text))
    call.out.warn(*done.warnings)
