"""One dispatcher, several boards."""

import time

import psutil
import pytest

from tests.support.yard import eventually

pytestmark = pytest.mark.slow


def until_done(board, count):
    eventually(lambda: board.stats().by_status == {"done": count} and not board.active_runs())


def test_boards_take_turns_whatever_their_backlogs_and_priorities(yard):
    yard.profile("w", 'echo "$KANBAN_BOARD" >> "$OUT/order"')
    yard.settings(max_in_progress=1)
    for slug, count, priority in (("a", 5, 9), ("b", 2, 0), ("c", 2, 0)):
        yard.board.create_board(slug)
        for _ in range(count):
            yard.board.on(slug).create("t", assignee="w", priority=priority)
    yard.serve()
    until_done(yard.board.on("a"), 5)
    assert "".join(yard.written("order").split()) == "abcabcaaa"


def test_a_server_takes_up_new_boards_and_lets_go_of_removed_ones(yard, store_server):
    yard.profile("w", "true")
    server = yard.serve()

    def held():
        if store_server:
            return store_server.connections()
        return [file for file in psutil.Process(server.pid).open_files() if "side" in file.path]

    for remove in (yard.board.delete_board, yard.board.archive_board):
        yard.board.create_board("side", database=store_server and store_server.url)
        yard.board.on("side").create("t", assignee="w")
        until_done(yard.board.on("side"), 1)
        yard.board.close()
        assert held()
        remove("side")
        eventually(lambda: not held())
    yard.board.restore_board("side")
    yard.board.on("side").create("t", assignee="w")
    until_done(yard.board.on("side"), 2)
    assert "warning" not in server.output()


@pytest.mark.parametrize("outage", ["stopped", "frozen"])
def test_an_unreachable_board_stalls_neither_dispatch_nor_claims_and_is_taken_up_again(yard, postgres, outage):
    yard.profile("w", "true")
    yard.board.create_board("pg", database=postgres.url)
    yard.board.on("pg").create("before", assignee="w")
    server = yard.serve()
    until_done(yard.board.on("pg"), 1)
    eventually(lambda: not yard.board.on("pg").list()[0].needs_cleanup)  # A cut in mid-write takes longer to notice.
    with getattr(postgres, outage)():
        eventually(lambda: "Board pg: Cannot connect" in server.output(), timeout=60)
        began, parents = time.monotonic(), []
        for _ in range(3):
            parents = [(last := yard.board.create("hop", assignee="w", parents=parents)).id]
        yard.until(last, "done")
        yard("claim", yard.board.create("by hand").id)
        assert time.monotonic() - began < 5  # what a single attempt to connect to a silent server takes
    yard.board.on("pg").create("after", assignee="w")
    until_done(yard.board.on("pg"), 2)
    assert "hush" not in server.output()


@pytest.mark.parametrize("setting", ["[]", "null", "~", "", '""', "[other]"])
def test_dispatch_profiles_that_does_not_name_a_profile_starts_nothing(yard, setting):
    task = yard.board.create("t", assignee=yard.profile("w", "true"))
    yard.board.home.config_file.write_text(f"dispatch_profiles: {setting}\n")
    yard("dispatch")
    assert (yard.outcomes(task), yard.board.why(task.id).code) == ([], "not_dispatched")
    yard.settings(dispatch_profiles=["w"])
    yard("run")
    assert yard.outcomes(task) == ["completed"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_text("dispatch_profiles: [other"),
        lambda path: path.write_bytes(b"dispatch_profiles: [\xff]"),
        lambda path: path.mkdir(),
        lambda path: path.symlink_to(path.with_name("unmounted")),
    ],
    ids=["syntax", "encoding", "unreadable", "dangling link"],
)
def test_settings_that_cannot_be_read_start_nothing(yard, spoil):
    task = yard.board.create("t", assignee=yard.profile("w", "true"))
    spoil(yard.board.home.config_file)
    assert "config.yaml" in yard("dispatch", expect=1).stderr
    assert yard.outcomes(task) == []
