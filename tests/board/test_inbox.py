import shlex

from taskyard.board import moves
from tests.support.kernel import add_profiles, exits, set_settings, start


def put_in_review(board, task, summary):
    with board._write("manage", "test") as tx:
        run_id = moves.hand_off(tx, task, board.actor, "review_requested", summary)
        moves.move(tx, task, "review", "review_requested", None, run_id, in_review=True)


def test_each_kind_oldest_first_with_its_whole_text_and_command(board, clock):
    add_profiles(board, "w", "p")
    question = "Which one?\n" + "long " * 1000

    def new(**fields):
        clock.advance(1)
        return board.create("t", **fields)

    failing = new(assignee="w", max_retries=1)
    exits(board, start(board)[0])
    board.block((asking := new()).id, question)
    new(parents=[asking.id])  # only waits behind it
    held, idea = new(hold="costs money"), new(triage=True, body="an idea")
    put_in_review(board, reviewed := new(), "please look")
    board.archive((dropped := new()).id)
    orphan, nobody, ghost = new(parents=[dropped.id]), new(), new(assignee="ghost")
    new(assignee="p"), new(assignee="w"), board.pause("p", reason="no credit")

    items = board.inbox()
    assert [(item.kind, item.command) for item in items] == [
        ("gave_up", f"kanban unblock {failing.id}"),
        ("blocked", f"kanban answer {asking.id} TEXT"),
        ("held", f"kanban approve {held.id}"),
        ("triage", f"kanban promote {idea.id}"),
        ("needs_review", f"kanban approve {reviewed.id}"),
        ("parent_archived", f"kanban unlink {dropped.id} {orphan.id}"),
        ("unassigned", f"kanban assign {nobody.id} PROFILE"),
        ("no_profile", f"kanban assign {ghost.id} PROFILE"),
        ("profile_paused", "kanban resume --profile p"),
    ]
    assert [item.text for item in items[:5]] == ["boom", question, "costs money", "an idea", "please look"]
    assert (items[-1].text, items[-1].size) == ("no credit", 1)
    assert all(f"`{item.command}`" in board.why(item.task.id).message for item in items[:-1])


def test_a_queue_is_one_item(board):
    first, *_ = [board.create("t", assignee="a; b") for _ in range(30)]
    (item,) = (each.as_json() for each in board.inbox())
    assert (item["task_id"], item["count"], len(item["task_ids"]), item["task_ids"][0]) == (None, 30, 5, first.id)
    assert "a; b" in shlex.split(item["other_commands"][0])


def test_what_goes_on_alone_is_left_out(board):
    add_profiles(board, "w")
    set_settings(board, default_assignee="w")
    board.create("t", assignee="w"), board.create("t"), board.create("t", scheduled_at="2099-01-01")
    exits(board, start(board)[0], "rate_limited")
    assert board.inbox() == []
    board.pause()
    assert [(item.command, item.size) for item in board.inbox()] == [("kanban resume", 2)]
