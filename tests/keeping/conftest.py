import pytest

from tests.support.keeping import fill
from tests.support.kernel import add_profiles


@pytest.fixture
def full(board, tmp_path):
    """A board with a row in every table."""
    add_profiles(board, "w")
    return fill(board, tmp_path)
