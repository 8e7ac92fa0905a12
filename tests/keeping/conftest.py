import pytest

from tests.support.kernel import add_profiles
from tests.support.keeping import fill


@pytest.fixture
def full(board, tmp_path):
    """A board with a row in every table."""
    add_profiles(board, "w")
    return fill(board, tmp_path)
