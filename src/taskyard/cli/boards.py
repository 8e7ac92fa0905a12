"""The `boards` verbs."""

import os
from argparse import Namespace

from taskyard.board.catalogue import BoardSummary
from taskyard.cli.console import cell, local_time
from taskyard.cli.verbs import Call, arg, flag, verb

_SLUG = arg("slug", metavar="SLUG", help="the board")


def _counts(board: BoardSummary) -> str:
    return ", ".join(f"{number} {status}" for status, number in board.counts.items()) or "no tasks"


def _state(board: BoardSummary) -> str:
    if board.archive:
        return f"archived as {board.archive}"
    return f"error: {board.problem.code}" if board.problem else _counts(board)


def _switch(call: Call, slug: str) -> BoardSummary:
    board = call.board.switch_board(slug)
    if not board.is_current:
        call.out.warn(f"KANBAN_BOARD is set to {os.environ['KANBAN_BOARD']}, and comes first. Unset it.")
    return board


@verb(flag("--all", "archived boards too"), examples="kanban boards list\nkanban boards list --all --json")
def boards_list(call: Call, options: Namespace) -> None:
    """List the boards. The current one has a *."""
    boards = call.board.boards(archived=options.all)
    if call.out.as_json:
        return call.out.json([board.as_json() for board in boards])
    rows = [(board.slug + "*" * board.is_current, board.name, board.store, _state(board)) for board in boards]
    call.out.table(("SLUG", "NAME", "STORE", "TASKS"), rows)
    return call.out.warn(*(f"{board.slug}: {board.problem}" for board in boards if board.problem))


@verb(
    arg("slug", metavar="SLUG", help="1 to 64 letters, digits, - or _"),
    arg("--name", metavar="TEXT", help="the name to show"),
    arg("--description", metavar="TEXT", help="what it is for"),
    arg("--icon", metavar="TEXT", help="an emoji or a letter"),
    arg("--color", metavar="TEXT", help="a colour, such as #8b5cf6"),
    arg("--default-workdir", metavar="PATH", help="what `--workspace dir` means with no path"),
    arg("--database", metavar="URL", help="keep it in this PostgreSQL database, not in SQLite"),
    flag("--switch", "make it the current board"),
    examples="""
        kanban boards create website --name "The website" --switch
        kanban boards create fleet --database postgresql://kanban@localhost/kanban
    """,
)
def boards_create(call: Call, options: Namespace) -> None:
    """Add a board, with its own tasks, workspaces and logs."""
    fields = ("name", "description", "icon", "color", "default_workdir", "database")
    board = call.board.create_board(options.slug, **{field: getattr(options, field) for field in fields})
    if options.switch:
        board = _switch(call, board.slug)
    use = "It is the current board." if board.is_current else f"Use it with `kanban --board {board.slug} VERB`."
    call.out.result(board.as_json(), f"Created board {board.slug}. {use}")


@verb(_SLUG, examples="kanban boards switch website")
def boards_switch(call: Call, options: Namespace) -> None:
    """Choose the board that commands use when they name none."""
    call.slug = options.slug  # Not the current board, which may be what is wrong.
    board = _switch(call, options.slug)
    call.out.result(board.as_json(), f"Switched to board {board.slug}")


@verb(examples="kanban boards show\nkanban boards show --board website")
def boards_show(call: Call, options: Namespace) -> None:
    """Show the current board."""
    board = call.board.describe_board()
    fields = {
        "board": board.slug,
        "name": board.info.name,
        "description": board.info.description,
        "icon": board.info.icon,
        "color": board.info.color,
        "created": local_time(board.info.created_at and board.info.created_at * 1000),
        "directory": board.path,
        "database": board.database,
        "default workdir": board.info.default_workdir,
        "tasks": None if board.problem else _counts(board),
        "problem": board.problem,
    }
    call.out.result(board.as_json(), "\n".join(f"{key + ':':<17}{cell(text)}" for key, text in fields.items() if text))


@verb(_SLUG, arg("name", metavar="NAME", help="the name to show"), examples='kanban boards rename website "Web site"')
def boards_rename(call: Call, options: Namespace) -> None:
    """Change the name that a board shows. Its slug stays."""
    board = call.board.rename_board(options.slug, options.name)
    call.out.result(board.as_json(), f"Board {board.slug} is now called {cell(board.name)}")


@verb(
    _SLUG,
    arg("path", metavar="PATH", nargs="?", help="an absolute path; leave it out to clear the setting"),
    examples="kanban boards set-default-workdir website ~/code/website",
)
def boards_set_default_workdir(call: Call, options: Namespace) -> None:
    """Set what `--workspace dir` means on a board."""
    board = call.board.set_default_workdir(options.slug, options.path)
    path = board.info.default_workdir
    has = f"the default directory {path}" if path else "no default directory"
    call.out.result(board.as_json(), f"Board {board.slug} has {has}")


@verb(_SLUG, flag("--delete", "delete its database and files for good"), examples="kanban boards rm website")
def boards_rm(call: Call, options: Namespace) -> None:
    """Archive a board that has no active runs."""
    if options.delete:
        call.board.delete_board(options.slug)
        slug = options.slug.strip().lower()
        return call.out.result({"slug": slug, "deleted": True}, f"Deleted board {slug}")
    board = call.board.archive_board(options.slug)
    return call.out.result(
        board.as_json(),
        f"Archived board {board.slug} to {board.path}\nGet it back with `kanban boards restore {board.archive}`.",
    )


@verb(
    arg("name", metavar="NAME", help="an archive from `kanban boards list --all`, or a slug for its newest archive"),
    arg("--as", dest="slug", metavar="SLUG", help="restore it under another slug"),
    examples="kanban boards restore website\nkanban boards restore website-1798761600 --as old-website",
)
def boards_restore(call: Call, options: Namespace) -> None:
    """Bring back an archived board."""
    board = call.board.restore_board(options.name, slug=options.slug)
    call.out.result(board.as_json(), f"Restored board {board.slug} ({_state(board)})")
