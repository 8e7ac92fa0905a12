"""Timing the drivers' calls."""

import time
from collections.abc import Callable
from typing import TypeVar

Value = TypeVar("Value")

_WARM_UP = 20  # Both sides import some modules on first use.


def repeat(work: Callable[[], str], count: int) -> tuple[float, list[str]]:
    """The seconds that `count` calls take, and the task id that each gave."""
    for _ in range(_WARM_UP):
        work()
    return once(lambda: [work() for _ in range(count)])


def once(work: Callable[[], Value]) -> tuple[float, Value]:
    started = time.perf_counter()
    value = work()
    return time.perf_counter() - started, value
