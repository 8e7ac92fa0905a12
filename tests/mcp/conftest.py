import pytest

from taskyard.model.actors import Actor
from tests.support.mcp_client import Agent


@pytest.fixture
def claim(board):
    board.home.profiles.create("coder", {"command": "true"}, {}, lambda profile: None)
    return board.claim(board.create("Write it", assignee="coder", body="All of it.").id)


@pytest.fixture
def worker(board, claim):
    return Agent(board.acting_as(claim.actor))


@pytest.fixture
def orchestrator(board, worker):
    board.home.profiles.edit("coder", {"orchestrator": True}, {}, lambda profile: None)
    return worker


@pytest.fixture
def client(board):
    return Agent(board.acting_as(Actor.client("planner")))
