from hypothesis import given, settings
from hypothesis import strategies as st

from taskyard.host import runlog


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([b"abab-key", b"ab", b"aba", b"-key", b"x"]), max_size=12), st.integers(1, 9))
def test_a_secret_is_masked_however_the_output_is_split(tmp_path_factory, pieces, size):
    path, output = str(tmp_path_factory.mktemp("log") / "log"), b"".join(pieces)
    writer = runlog.LogWriter(path, [(b"abab-key", b"#")])
    for start in range(0, len(output), size):
        writer.write(output[start : start + size])
    writer.close()
    assert runlog.ending(path, 1000) == output.replace(b"abab-key", b"#")


def test_a_follower_crosses_parts_and_is_told_when_it_falls_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(runlog, "PART_BYTES", 4)
    path = str(tmp_path / "log")
    writer, follower = runlog.LogWriter(path, []), runlog.LogReader(path)
    writer.write(b"0000111122")
    assert b"".join(iter(follower.read, b"")) == b"0000111122"
    writer.write(b"223333444455556666777")
    assert b"".join(iter(follower.read, b"")) == runlog.GAP + b"444455556666777"
    assert runlog.ending(path, 1000) == b"0000" + runlog.GAP + b"444455556666777"
    assert runlog.ending(path, 5) == b"66777"
