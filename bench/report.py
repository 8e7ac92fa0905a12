"""Figures, held against their targets."""

from collections.abc import Iterable
from typing import NamedTuple


class Result(NamedTuple):
    work: str
    ours: str
    theirs: str
    ratio: str
    target: str
    met: bool | None  # None for a figure that has no target


def faster(work: str, ours: float, theirs: float, *, target: float) -> Result:
    """From seconds taken."""
    return _ahead(work, _duration(ours), _duration(theirs), theirs / ours, target)


def more_per_second(work: str, ours: float, theirs: float, *, target: float) -> Result:
    return _ahead(work, f"{ours:,.0f}/s", f"{theirs:,.0f}/s", ours / theirs, target)


def smaller(work: str, ours: float, theirs: float, *, target: float) -> Result:
    """From bytes."""
    return _ahead(work, f"{ours / 2**20:.1f} MiB", f"{theirs / 2**20:.1f} MiB", theirs / ours, target)


def growth(work: str, small: float, large: float, *, limit: float | None) -> Result:
    """Our side against itself, from seconds taken at two sizes."""
    ratio = large / small
    target, met = ("", None) if limit is None else (f"≤ {limit}×", ratio <= limit)
    return Result(work, f"{_duration(large)} / {_duration(small)}", "", f"{ratio:.2f}×", target, met)


def took(work: str, seconds: float) -> Result:
    return Result(work, _duration(seconds), "", "", "", None)


def memory(work: str, size: int, *, limit_mb: int | None = None) -> Result:
    target, met = ("", None) if limit_mb is None else (f"≤ {limit_mb} MB", size <= limit_mb * 10**6)
    return Result(work, f"{size / 10**6:.1f} MB", "", "", target, met)


def share(work: str, ours: float, theirs: float, *, limit: float) -> Result:
    return Result(work, f"{ours:.2%}", f"{theirs:.2%}", "", f"< {limit:.0%}", ours < limit)


def table(results: Iterable[Result]) -> str:
    rows = [("Work", "Taskyard", "Hermes", "Ratio", "Target", "Result")]
    rows += [(*result[:-1], {True: "met", False: "missed", None: ""}[result.met]) for result in results]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, tuple("-" * width for width in widths))
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _ahead(work: str, ours: str, theirs: str, ratio: float, target: float) -> Result:
    return Result(work, ours, theirs, f"{ratio:.2f}×", f"≥ {target}×", ratio >= target)


def _duration(seconds: float) -> str:
    if seconds < 0.001:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"
