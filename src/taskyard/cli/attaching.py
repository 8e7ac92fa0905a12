"""Verbs for the files that a task keeps."""

import sys
from argparse import Namespace

from taskyard.cli.verbs import OWN_TASK, Call, arg, verb
from taskyard.model import limits
from taskyard.model.errors import InvalidInput


@verb(
    arg("words", metavar="[ID] FILE", nargs="+", help="the task, then the file; - reads standard input"),
    arg("--name", help="store it under this name"),
    arg("--content-type", metavar="TYPE", help="by default, guessed from the name"),
    arg("--author", metavar="NAME", help="who to record as having added it"),
    examples="kanban attach t_1a2b3c4d design.pdf\ngit diff | kanban attach t_1a2b3c4d - --name change.diff",
)
def attach(call: Call, options: Namespace) -> None:
    """Keep a copy of a file with a task. Its workers, and those of its children, are told where it is."""
    *named, path = options.words
    if len(named) > 1 or (not named and call.board.actor.kind != "run"):
        raise InvalidInput("Give one task and one file, as in `kanban attach ID FILE`.", code="usage")
    added = call.board.attach(
        named[0] if named else None,
        sys.stdin.buffer if path == "-" else path,
        name=options.name,
        content_type=options.content_type,
        author=options.author,
    )
    text = f"Attached {added.filename} ({limits.size(added.size)}) to {added.task_id} as attachment {added.id}"
    call.out.result(call.board.attachment_json(added), text)


@verb(OWN_TASK, examples="kanban attachments t_1a2b3c4d")
def attachments(call: Call, options: Namespace) -> None:
    """List a task's files."""
    board = call.board
    found = board.attachments(options.task_id)
    if call.out.as_json:
        call.out.json([board.attachment_json(each) for each in found])
    else:
        rows = [(each.id, limits.size(each.size), each.uploaded_by, board.dir.attachment(each)) for each in found]
        call.out.table(("N", "SIZE", "BY", "PATH"), rows, "It has no attachments.")


@verb(arg("attachment_id", metavar="N", help="its number in `kanban attachments`"), examples="kanban attach-rm 3")
def attach_rm(call: Call, options: Namespace) -> None:
    """Delete an attachment."""
    removed = call.board.remove_attachment(options.attachment_id)
    call.out.result(call.board.attachment_json(removed), f"Removed {removed.filename} from {removed.task_id}")
