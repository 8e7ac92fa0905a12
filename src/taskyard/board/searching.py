"""Search. The index catches up with the board's events when someone searches, so that no write pays for it."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from taskyard.board import words
from taskyard.board.session import Session
from taskyard.config import files
from taskyard.model.records import JsonObject, Task
from taskyard.store import searchindex, tasks, texts
from taskyard.store.database import Tx
from taskyard.store.searchindex import Index, Outdated, Progress
from taskyard.store.table import batches

Fields = list[tuple[str, str]]


class Hit(NamedTuple):
    task: Task
    matched_in: list[str]  # The snippet is from the first of these fields.
    snippet: str

    def as_json(self, board: Session) -> JsonObject:
        return board.as_json(self.task) | {"matched_in": self.matched_in, "snippet": self.snippet}


def search(
    board: Session, query: str, statuses: Collection[str], assignee: str | None, tenant: str | None, limit: int
) -> list[Hit]:
    terms = words.terms(query)
    board.cursor()  # Makes the default board, or says that there is no such board.
    (directory := board.dir.path / "search").mkdir(mode=0o700, exist_ok=True)
    # The lock comes before the snapshot, so that no snapshot is older than the index.
    with files.lock(directory), board._read() as tx:

        def look_up(index: Index) -> list[str]:
            _catch_up(tx, index)
            return index.best(terms, statuses, assignee, tenant, limit)

        ids = searchindex.using(directory, look_up)
        hits = {
            task.id: _hit(task, fields, terms) for batch in _in_batches(tx, ids) for task, fields in _read(tx, batch)
        }
    return [hits[task_id] for task_id in ids if task_id in hits]


def _catch_up(tx: Tx, index: Index) -> None:
    cursor, task_seq = tx.last["event"], tx.last["task"]
    total = sum(number for _, _, number in tasks.counts(tx))
    now = Progress(cursor, task_seq, total, texts.landmark(tx, cursor, task_seq))
    if (then := index.progress()) == now:
        return
    if then is None:
        changed = texts.all_tasks(tx)
    elif tx.last["collected"] <= then.cursor <= cursor and then.landmark == texts.landmark(tx, *then[:2]):
        changed = _in_batches(tx, texts.changed_since(tx, then.cursor))
    else:
        raise Outdated
    for batch in changed:
        entries = [
            (task, words.fold(task.title), words.fold_all(text for _, text in fields))
            for task, fields in _read(tx, batch)
        ]
        index.put(entries, fresh=then is None)
    index.reach(now)


def _in_batches(tx: Tx, task_ids: Iterable[str]) -> Iterator[list[Task]]:
    # FTS5 writes out what it has buffered whenever a row comes out of order.
    return filter(None, (sorted(tasks.get_many(tx, ids)) for ids in batches(task_ids, texts.BATCH)))


def _read(tx: Tx, batch: Sequence[Task]) -> Iterator[tuple[Task, Fields]]:
    """Each task with all its text but the title."""
    notes = texts.notes(tx, [task.id for task in batch])
    for task in batch:
        own = (("body", task.body), ("result", task.result), ("block_reason", task.block_reason))
        fields = [(name, text) for name, text in own if text] + notes.get(task.id, [])
        yield task, [(name, _unescaped(text) if name == "metadata" else text) for name, text in fields]


def _unescaped(json_text: str) -> str:
    """Left as it is, `\\n` would join its letter to the word after it."""
    return re.sub(r"\\(u....|.)", lambda escape: json.loads(f'"{escape[0]}"'), json_text)


def _hit(task: Task, fields: Fields, terms: Sequence[words.Term]) -> Hit:
    """The snippet is from the field that has the most terms; among equals, from the first."""
    matches = []
    for name, text in [("title", task.title), *fields]:
        folded = words.fold(text)
        if positions := [at for term in terms if (at := term.position_in(folded)) is not None]:
            matches.append((name, text, positions))
    matches.sort(key=lambda match: -len(match[2]))
    _, text, positions = matches[0] if matches else ("title", task.title, [0])
    return Hit(task, list(dict.fromkeys(name for name, _, _ in matches)), words.snippet(text, min(positions)))
