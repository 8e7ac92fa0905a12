"""Search, and the cache that it keeps in step with the board."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from taskyard import Board, Forbidden, InvalidInput, LimitExceeded
from taskyard.board import words
from taskyard.store import texts
from tests.support.kernel import add_profiles, exits, sql, start


def titles(board, query, **filters):
    return [hit.task.title for hit in board.search(query, **filters)]


def test_every_kind_of_text_is_found_and_named(board):
    add_profiles(board, "w")
    task = board.create("apple", body="banana", assignee="w", max_retries=1)
    assert titles(board, "cherry") == []  # From here on the index has to catch up.
    board.comment(task.id, "a ripe cherry")
    exits(board, start(board)[0], error="damson")
    board.complete(task.id, summary="elder", metadata={"notes": "first\nfig"}, result="grape")
    board.create("held", hold="honeydew")
    expected = {
        "apple": "title",
        "banana": "body",
        "cherry": "comment",
        "damson": "error",
        "elder": "summary",
        "fig": "metadata",
        "grape": "result",
        "honeydew": "block_reason",
    }
    for word, field in expected.items():
        (hit,) = board.search(word)
        assert field in hit.matched_in
        assert word in hit.snippet
    assert board.search("apple cherry")[0].matched_in == ["title", "comment"]
    assert titles(board, "apple honeydew") == []


@pytest.mark.parametrize(
    ("text", "found", "not_found"),
    [
        ("请把数据库迁移到新的服务器", ["库", "迁移", "数据库", "服务器 数据", "库迁移到新"], ["据数", "数库"]),
        ("先算总数。据此再议", ["总数", "总数。据此"], ["数据"]),
        ("用Python写爬虫v2", ["python", "PYTHON写", "爬虫", "v2"], ["thon"]),
        ("データベースを移行する 데이터베이스를 ฐานข้อมูล", ["ベース", "移行", "베이스", "ข้อมูล"], ["ペース"]),
        ("Straße ΟΔΟΣ Привет İstanbul ＡＢＣ cafe\u0301", ["STRASSE", "οδός", "пРИВЕТ", "istanbul", "abc", "CAFÉ"], []),
        ("काम पूरा", ["काम"], ["कम"]),
        (
            "Exports lose the time-zone 🚀",
            ["export", '"time zone"', "“the time”", "🚀"],
            ['"export"', '"zone time"', "ex"],
        ),
        (
            "a NOT b: title NEAR c++",
            ["NOT", "title:", "NEAR(", "^a", '"b', "c++", "-a", "a*"],
            ["a OR z", "rest:a", "%z"],
        ),
    ],
)
def test_what_matches(board, text, found, not_found):
    board.create("task", body=text)
    assert [query for query in found + not_found if board.search(query)] == found
    assert {hit.matched_in[0] for query in found for hit in board.search(query)} == {"body"}


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters='\0"“”'), min_size=1, max_size=12))
def test_any_text_is_located_by_itself(text):
    if words.fold(text).strip(" \x01"):
        (term,) = words.terms(f'"{text}"')
        assert term.position_in(words.fold(f"x {text} y")) is not None
        assert not any('"' in token for token in term.tokens)


def test_a_phrase_does_not_run_from_one_comment_into_the_next(board):
    task = board.create("t")
    board.comment(task.id, "red"), board.comment(task.id, "wine")
    assert (titles(board, "red wine"), titles(board, '"red wine"'), titles(board, '"wine red"')) == (["t"], [], [])


def test_the_snippet_is_from_around_the_match(board):
    board.create("t", body="ß 很长的文字。" * 5000 + "the Needle is here " + "after " * 100)
    snippet = board.search("needle")[0].snippet
    assert "the Needle is here" in snippet
    assert (snippet[0], snippet[-1], len(snippet) < 170) == ("…", "…", True)


def test_order_and_filters(board):
    first = board.create("kiwi", assignee="a", tenant="x")
    second = board.create("other", body="some kiwi in passing")
    assert titles(board, "kiwi") == ["kiwi", "other"]
    assert titles(board, "kiwi", limit=1) == titles(board, "kiwi", tenant="x") == ["kiwi"]
    assert titles(board, "kiwi", assignee="none") == ["other"]
    board.assign(second.id, "B"), board.archive(first.id)
    assert (
        titles(board, "kiwi")
        == titles(board, "kiwi", assignee="b")
        == titles(board, "kiwi", status="ready")
        == ["other"]
    )
    assert titles(board, "kiwi", archived=True) == ["kiwi", "other"]


def test_bad_queries_are_refused(board):
    for query, error in (("***", InvalidInput), (" ", InvalidInput), ("x" * 1001, LimitExceeded)):
        with pytest.raises(error):
            board.search(query)


def test_only_what_changed_is_read_again_and_the_board_stays_as_it_is(board, monkeypatch):
    task = board.create("one")
    board.search("one")
    monkeypatch.delattr(texts, "all_tasks")
    board.comment(task.id, "two")
    before = board.cursor(), board.show(task.id)
    assert titles(board, "one two") == ["one"]
    assert (board.cursor(), board.show(task.id)) == before


@pytest.mark.parametrize(
    "harm",
    [lambda data: b"", lambda data: b"junk" * 999, lambda data: data[:5000], lambda data: data[:4096].ljust(len(data))],
    ids=["emptied", "junk", "cut short", "overwritten"],
)
def test_a_damaged_index_is_made_anew(board, harm):
    board.create("one")
    board.search("one")
    path = board.dir.path / "search" / "index.db"
    path.write_bytes(harm(path.read_bytes()))
    assert titles(board, "one") == ["one"]


@pytest.mark.parametrize("comments", [0, 1, 3])
def test_an_index_of_another_history_is_made_anew(board, tmp_path, clock, comments):
    with Board.open(home=tmp_path / "other", clock=clock.clock) as other:
        other.comment(other.create("theirs").id, "c")
        other.search("theirs")
    shutil.copytree(other.dir.path / "search", board.dir.path / "search")
    task = board.create("ours")
    for _ in range(comments):
        board.comment(task.id, "c")
    assert (titles(board, "ours"), titles(board, "theirs")) == (["ours"], [])


def test_changes_whose_events_were_collected_are_found(board):
    task = board.create("one")
    board.search("one")
    board.comment(task.id, "two")
    sql(board, "DELETE FROM events WHERE kind = 'commented'")
    sql(board, "UPDATE board SET last_collected = last_event")
    assert titles(board, "two") == ["one"]


def test_searches_and_writes_at_once(board, open_board, clock):
    def write_and_find(number):
        with open_board(board.home.path, clock.clock) as own:
            return [titles(own, own.create(f"w{number}x{step}").title) for step in range(5)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write_and_find, range(4))) == [[[f"w{n}x{step}"] for step in range(5)] for n in range(4)]


def test_lists_of_other_tasks_are_closed_to_a_plain_worker(board):
    add_profiles(board, "w")
    task = board.create("t", assignee="w")
    _, worker = start(board)
    for look in (lambda: worker.search("t"), worker.inbox, worker.diagnostics, lambda: worker.graph(task.id)):
        with pytest.raises(Forbidden):
            look()
    assert (worker.diagnostics(task.id), worker.assignees()) == ([], [("w", True, {"running": 1})])
