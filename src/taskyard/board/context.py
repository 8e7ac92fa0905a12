"""The worker context: a task's goal and history, fitted into a fixed number of bytes.

The goal, the latest word from a person and the latest rejection always stay. Parents' hand-offs, earlier
attempts and comments share the rest. Long texts are cut evenly, and every cut says how to read the whole.
"""

from collections.abc import Sequence
from typing import NamedTuple

from taskyard.config.home import BoardDir
from taskyard.model import limits, values
from taskyard.model.records import Attachment, Comment, Run, Task
from taskyard.store import attachments, comments, links, runs, tasks
from taskyard.store.database import Tx

_MOST_PARENTS, _MOST_ATTEMPTS, _MOST_COMMENTS, _MOST_FILES, _MOST_CHILDREN = 100, 10, 50, 20, 20
_LEAST_USEFUL_BYTES = 300
_KEPT_FOR_HISTORY = 24 * limits.KIB
_KEPT_FOR_EACH_LATER_SECTION = 6 * limits.KIB
_HEADINGS_AND_NOTES = limits.KIB


class Item(NamedTuple):
    heading: str
    text: bytes
    task_id: str  # where to read the whole

    @property
    def size(self) -> int:
        return len(self.heading.encode()) + len(self.text) + 4

    def fitted(self, room: int) -> str:
        if self.size <= room:
            return f"{self.heading}\n{self.text.decode()}\n"
        note = f"\n[Cut here. Read all of it with `kanban show {self.task_id}`.]\n"
        whole = f"{self.heading}\n".encode() + self.text
        return whole[: max(0, room - len(note) - 1)].decode(errors="ignore") + note


class Section(NamedTuple):
    title: str
    items: list[Item]  # the most important first
    total: int
    rest: str  # how to read those that are left out
    oldest_first: bool = False

    @property
    def size(self) -> int:
        return sum(item.size for item in self.items)


def build(tx: Tx, task: Task, directory: BoardDir) -> str:
    head = _head(tx, task, directory)
    word = comments.latest_from_a_person(tx, task.id)
    essentials = _essentials(tx, task, word)
    sections = [_parents(tx, task, directory), _attempts(tx, task), _comments(tx, task, word)]
    sections = [section for section in sections if section.total]

    room = limits.CONTEXT_BYTES - len(head.encode()) - _HEADINGS_AND_NOTES
    parts = _share(essentials, room - min(_KEPT_FOR_HISTORY, sum(section.size for section in sections)))
    room -= sum(len(part.encode()) + 1 for part in parts)
    for position, section in enumerate(sections):
        reserved = sum(min(_KEPT_FOR_EACH_LATER_SECTION, later.size) for later in sections[position + 1 :])
        fitted = _share(section.items, room - reserved)
        room -= sum(len(part.encode()) + 1 for part in fitted)
        parts += [f"## {section.title}\n", *(reversed(fitted) if section.oldest_first else fitted)]
        if left_out := section.total - len(fitted):
            parts.append(f"[{left_out:,} more left out. {section.rest}]\n")
    return "\n".join([head, *parts])


def _share(items: Sequence[Item], room: int) -> list[str]:
    """Short items stay whole, and long ones split what is left. The last are dropped if that would be too little."""
    kept = list(items)
    while kept and sum(min(item.size, _LEAST_USEFUL_BYTES) for item in kept) > room:
        kept.pop()
    cap = room
    for position, size in enumerate(sorted(item.size for item in kept)):
        if size > (even := room // (len(kept) - position)):
            cap = even
            break
        room -= size
    return [item.fitted(cap) for item in kept]


def _item(heading: str, task_id: str, *texts: str | None) -> Item:
    joined = "\n".join(text[: limits.CONTEXT_BYTES].rstrip() for text in texts if text)
    return Item(heading, joined.encode(), task_id)


def _head(tx: Tx, task: Task, directory: BoardDir) -> str:
    scratch = " (scratch: it goes to the trash once the task is done)" if task.workspace_kind == "scratch" else ""
    children = links.child_ids(tx, task.id)
    more = f" and {len(children) - _MOST_CHILDREN:,} more" if len(children) > _MOST_CHILDREN else ""
    facts = {
        "Assignee": task.assignee,
        "Tenant": task.tenant,
        "Workspace": directory.workspace(task) + scratch,
        "Skills to use": values.first_line(", ".join(task.skills), 500),
        "Tasks that wait for this one": ", ".join(children[:_MOST_CHILDREN]) + more,
    }
    lines = [f"# Task {task.id}: {task.title}\n", *(f"{name}: {value}" for name, value in facts.items() if value)]
    if listing := _files(attachments.of_task(tx, task.id), directory):
        lines.append(listing.encode()[: 4 * limits.KIB].decode(errors="ignore"))
    return "\n".join(lines) + "\n"


def _essentials(tx: Tx, task: Task, word: Comment | None) -> list[Item]:
    items = [_item("## Goal", task.id, task.body or task.title)]
    if task.in_review and (work := runs.latest(tx, task.id, "review_requested")):
        items.append(_item(f"## Work to review, from {work.profile or 'a person'}", task.id, *_hand_off(work)))
    if task.review_rounds and (rejection := runs.latest(tx, task.id, "changes_requested")):
        heading = "## Changes requested before" if task.in_review else "## Changes requested: do these first"
        items.append(_item(heading, task.id, rejection.summary))
    if word is not None:
        items.append(_item(f"## Latest word from a person ({word.author})", task.id, word.body))
    return items


def _parents(tx: Tx, task: Task, directory: BoardDir) -> Section:
    ids = links.parent_ids(tx, task.id)
    items = []
    for parent in sorted(tasks.get_many(tx, ids[:_MOST_PARENTS])):
        run = runs.latest(tx, parent.id, "completed")
        # A reviewer's approval says little about the work itself.
        work = runs.latest(tx, parent.id, "review_requested") if parent.implementer or parent.reviewer else None
        texts = [*_hand_off(work), *_hand_off(run)] if parent.finished else [f"Not finished: it is {parent.status}."]
        if parent.result and (run is None or run.summary != parent.result):
            texts.append(f"Result: {parent.result}")
        listing = _files(attachments.of_task(tx, parent.id), directory)
        heading = f"### {parent.id}: {values.first_line(parent.title, 120)}"
        items.append(_item(heading, parent.id, listing, *(texts or ["Done, with no hand-off."])))
    rest = f"`kanban show {task.id}` lists every parent, and `kanban show PARENT` gives its hand-off."
    return Section("Hand-offs from parents", items, len(ids), rest)


def _attempts(tx: Tx, task: Task) -> Section:
    ended, total = runs.last_ended(tx, task.id, _MOST_ATTEMPTS)
    items = [
        _item(f"### Run {run.id} ({run.profile or 'by hand'}): {run.outcome}", task.id, run.error, *_hand_off(run))
        for run in ended
    ]
    return Section("Earlier attempts", items, total, f"`kanban runs {task.id}` lists them all.", oldest_first=True)


def _comments(tx: Tx, task: Task, word: Comment | None) -> Section:
    items = [
        _item(f"### {each.author}", task.id, "(The latest word from a person, above.)" if each == word else each.body)
        for each in reversed(comments.of_task(tx, task.id, _MOST_COMMENTS))
    ]
    total = comments.count(tx, task.id)
    only_the_word = word is not None and total == 1
    rest = f"`kanban show {task.id}` has the whole thread."
    return Section("Comments", items, 0 if only_the_word else total, rest, oldest_first=True)


def _hand_off(run: Run | None) -> list[str]:
    if run is None:
        return []
    return [text for text in (run.summary, run.metadata_json and f"Metadata: {run.metadata_json}") if text]


def _files(listed: list[Attachment], directory: BoardDir) -> str:
    lines = [f"File: {directory.attachment(each)} ({limits.size(each.size)})" for each in listed[:_MOST_FILES]]
    if len(listed) > _MOST_FILES:
        lines.append(f"[{len(listed) - _MOST_FILES:,} more files are in the same folder.]")
    return "\n".join(lines)
