"""The loop that times both drivers' calls."""

import time
from collections.abc import Callable

_WARM_UP = 20  # Both sides import some modules on first use.


def repeat(work: Callable[[], str], count: int) -> tuple[float, list[str]]:
    """The seconds that `count` calls take, and the task id that each gave."""
    for _ in range(_WARM_UP):
        work()
    started = time.perf_counter()
    ids = [work() for _ in range(count)]
    return time.perf_counter() - started, ids
