"""The statements that every table needs, derived from its record's fields."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from typing import Any, Generic, TypeVar

from taskyard.model.records import Attachment, Comment, Event, Pause, Run, Schedule, Task
from taskyard.store.database import Tx

Record = TypeVar("Record", Task, Run, Comment, Event, Attachment, Pause, Schedule)
Item = TypeVar("Item")


def marks(count: int) -> str:
    return ", ".join("?" * count)


def batches(items: Iterable[Item], size: int = 500) -> Iterator[list[Item]]:
    """Lists short enough to be one statement's parameters."""
    everything = list(items)
    return (everything[start : start + size] for start in range(0, len(everything), size))


class Table(Generic[Record]):
    def __init__(self, name: str, record: type[Record]) -> None:
        self.name = name
        self.record: type[Record] = record
        self._positions = {field: position for position, field in enumerate(record._fields)}
        self._select = f"SELECT {', '.join(record._fields)} FROM {name} "
        self._insert = f"INSERT INTO {name} ({', '.join(record._fields)}) VALUES ({marks(len(record._fields))})"

    def select(self, tx: Tx, clauses: str, parameters: Sequence[object] = ()) -> list[Record]:
        return list(starmap(self.record, tx.rows(self._select + clauses, parameters)))

    def first(self, tx: Tx, clauses: str, parameters: Sequence[object] = ()) -> Record | None:
        rows = tx.rows(self._select + clauses, parameters)
        return self.record._make(rows[0]) if rows else None

    def insert(self, tx: Tx, records: Sequence[Record]) -> None:
        tx.execute_many(self._insert, records)

    def update(self, tx: Tx, record: Record, changes: dict[str, Any]) -> Record:
        """Write the fields that differ. A record's first field is its key."""
        changes = {name: value for name, value in changes.items() if getattr(record, name) != value}
        if not changes:
            return record
        tx.execute(
            f"UPDATE {self.name} SET {' = ?, '.join(changes)} = ? WHERE {record._fields[0]} = ?",
            (*changes.values(), record[0]),
        )
        values = list(record)  # Several times faster than `_replace`, which every transition would feel.
        for name, value in changes.items():
            values[self._positions[name]] = value
        return self.record._make(values)
