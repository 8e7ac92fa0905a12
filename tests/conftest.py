import os

import pytest

pytest.register_assert_rewrite("tests.support")

from taskyard import Board  # noqa: E402
from taskyard.store.database import Clock  # noqa: E402
from tests.support.yard import Yard  # noqa: E402


@pytest.fixture(autouse=True)
def _no_real_home(monkeypatch, tmp_path):
    """The tests may themselves be running as a worker on somebody's board."""
    for name in [name for name in os.environ if name.startswith("KANBAN_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("KANBAN_HOME", str(tmp_path / "home"))


@pytest.fixture
def yard(tmp_path):
    yard = Yard(tmp_path)
    yield yard
    yard.close()


class FakeClock:
    def __init__(self):
        self.wall, self.steady = 1_800_000_000_000, 1_000_000
        self.clock = Clock(lambda: self.wall, lambda: self.steady)

    def advance(self, seconds):
        self.wall += int(seconds * 1000)
        self.steady += int(seconds * 1000)


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def open_board():
    return lambda home, clock: Board.open(home=home, clock=clock)


@pytest.fixture
def board(open_board, tmp_path, clock):
    """The kernel alone, on a clock that the test moves."""
    with open_board(tmp_path / "home", clock.clock) as board:
        yield board
