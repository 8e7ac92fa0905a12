"""Taking samples, and refusing those whose work did not happen."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

Subject = TypeVar("Subject")


class BenchError(Exception):
    """A figure cannot be trusted."""


def check(holds: object, problem: str) -> None:
    if not holds:
        raise BenchError(problem)


def interleave(sample: Callable[[Subject], float], subjects: list[Subject], rounds: int) -> dict[Subject, float]:
    """Each subject's median. They take turns, in an order that flips, so that noise falls on all alike.

    A subject that is listed twice gets twice the samples.
    """
    samples = defaultdict(list)
    for number in range(rounds):
        for subject in reversed(subjects) if number % 2 else subjects:
            samples[subject].append(sample(subject))
    return {subject: statistics.median(figures) for subject, figures in samples.items()}


def wait_until(condition: Callable[[], object], problem: Callable[[], str], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise BenchError(problem())
        time.sleep(0.05)
