import pytest

from taskyard import InvalidInput
from taskyard.model import values


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [(90, 90), ("90", 90), ("30m", 1800), ("1h30m", 5400), (" 1H 30M ", 5400), ("1.5h", 5400), ("1d", 86400), (0.2, 1)],
)
def test_durations_as_people_type_them(typed, seconds):
    assert values.duration(typed, "limit") == seconds
    assert values.duration(values.spell_duration(seconds), "limit") == seconds


@pytest.mark.parametrize(
    "typed", ["", "-5", "1h30", "1:30", "5 months", "1e9", "nan", True, None, "9" * 12, "1s" * 999]
)
def test_an_unclear_duration_is_refused(typed):
    with pytest.raises(InvalidInput, match="limit"):
        values.duration(typed, "limit")
