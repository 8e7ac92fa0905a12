"""Figures, held against their targets."""

from collections.abc import Iterable
from typing import NamedTuple


class Result(NamedTuple):
    work: str
    ours: str
    theirs: str
    ratio: str
    target: str
    met: bool


def faster(work: str, ours: float, theirs: float, *, target: float) -> Result:
    """From seconds taken."""
    return _ahead(work, _duration(ours), _duration(theirs), theirs / ours, target)


def more_per_second(work: str, ours: float, theirs: float, *, target: float) -> Result:
    return _ahead(work, f"{ours:,.0f}/s", f"{theirs:,.0f}/s", ours / theirs, target)


def smaller(work: str, ours: float, theirs: float, *, target: float) -> Result:
    """From bytes."""
    return _ahead(work, f"{ours / 2**20:.1f} MiB", f"{theirs / 2**20:.1f} MiB", theirs / ours, target)


def growth(work: str, small: float, large: float, *, limit: float) -> Result:
    """Our side against itself, from seconds taken at two sizes."""
    ratio = large / small
    return Result(work, f"{_duration(large)} / {_duration(small)}", "", f"{ratio:.2f}×", f"≤ {limit}×", ratio <= limit)


def share(work: str, ours: float, theirs: float, *, limit: float) -> Result:
    return Result(work, f"{ours:.2%}", f"{theirs:.2%}", "", f"< {limit:.0%}", ours < limit)


def table(results: Iterable[Result]) -> str:
    rows = [("Work", "Taskyard", "Hermes", "Ratio", "Target", "Result")]
    rows += [(*result[:-1], "met" if result.met else "missed") for result in results]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, tuple("-" * width for width in widths))
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _ahead(work: str, ours: str, theirs: str, ratio: float, target: float) -> Result:
    return Result(work, ours, theirs, f"{ratio:.2f}×", f"≥ {target}×", ratio >= target)


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"
