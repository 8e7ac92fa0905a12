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


@pytest.fixture(scope="session")
def _postgres_server():
    from tests.support.postgres import Server

    with Server() as server:
        yield server


@pytest.fixture
def postgres(_postgres_server):
    """A PostgreSQL server with no boards on it. Mark the test `slow`."""
    yield _postgres_server
    _postgres_server.clear()


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def store_server(request):
    """The PostgreSQL server, or None for SQLite: a test that uses this runs on each store in turn."""
    return request.getfixturevalue("postgres") if request.param == "postgres" else None


@pytest.fixture
def open_board(store_server):
    def open_board(home, clock):
        if store_server:
            store_server.add_board(home)
        return Board.open(home=home, clock=clock)

    return open_board


@pytest.fixture
def board(open_board, tmp_path, clock):
    """The kernel alone, on a clock that the test moves."""
    with open_board(tmp_path / "home", clock.clock) as board:
        yield board
