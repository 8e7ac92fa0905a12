"""Reports of usage."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from taskyard.board import daily
from taskyard.model import values, views
from taskyard.model.errors import InvalidInput
from taskyard.model.records import JsonObject, Usage
from taskyard.store.database import Row

GROUPINGS = ("task", "profile", "tenant", "board", "day")


class Line(NamedTuple):
    key: str | None
    runs: int
    runs_without_tokens: int
    runs_without_cost: int
    usage: Usage  # of the runs that reported it

    @classmethod
    def total(cls, key: str | None, parts: Collection["Line"]) -> "Line":
        return cls(
            key,
            sum(part.runs for part in parts),
            sum(part.runs_without_tokens for part in parts),
            sum(part.runs_without_cost for part in parts),
            Usage.total(part.usage for part in parts),
        )

    def as_json(self) -> JsonObject:
        figures = views.usage(self.usage)
        unknown = 0 < self.runs == self.runs_without_tokens
        counts = {name: value for name, value in self._asdict().items() if name != "usage"}
        return counts | (dict.fromkeys(figures) if unknown else figures)


class Report(NamedTuple):
    by: str
    lines: list[Line]
    warnings: list[str]

    @property
    def total(self) -> Line:
        return Line.total(None, self.lines)

    def as_json(self) -> JsonObject:
        rows = [line.as_json() for line in self.lines]
        return {"by": self.by, "rows": rows, "total": self.total.as_json(), "warnings": self.warnings}


def lines(by: str, slug: str, sums: Iterable[Row]) -> list[Line]:
    """Days in their order; anything else with the most tokens first."""
    groups = defaultdict[str | None, list[Line]](list)
    for key, runs, without_tokens, without_cost, *usage in sums:
        name = slug if by == "board" else time.strftime("%Y-%m-%d", time.localtime(key // 1000)) if by == "day" else key
        groups[name].append(Line(name, runs, without_tokens, without_cost, Usage(*usage)))
    totals = [Line.total(name, parts) for name, parts in groups.items()]
    return totals if by == "day" else sorted(totals, key=lambda line: (-line.usage.tokens, line.key or ""))


def since_ms(value: object, now_ms: int) -> int:
    if value == "today":
        return daily.midnight_ms(now_ms)
    return moment(value, "since", now_ms, -1)


def moment(value: object, what: str, now_ms: int, direction: int) -> int:
    """From a time, or from a duration before or after now."""
    with suppress(InvalidInput):
        return values.moment(value, what)
    with suppress(InvalidInput):
        return now_ms + direction * 1000 * values.duration(value, what)
    raise InvalidInput(
        f"{what} must be a duration such as 90s or 7d, or a time such as 2030-06-01T09:00, not {values.shown(value)}."
    )
