"""Usage and budgets, in the kernel and on both stores."""

import io
import shlex
import time

import pytest

from taskyard import Actor, Forbidden, InvalidInput, NotFound, Refused, StaleRun
from taskyard.board import daily, recurring
from taskyard.board.attending import AttendantBoard
from taskyard.model import amounts
from taskyard.model.records import Usage
from taskyard.store import health
from tests.support.kernel import add_profiles, dispatcher_of, exits, sql, start

DAY = 86_400


@pytest.fixture(autouse=True)
def _profiles(request):
    if "board" in request.fixturenames:
        add_profiles(request.getfixturevalue("board"), "w", "v")


def attendant_of(worker):
    attendant = object.__new__(AttendantBoard)
    vars(attendant).update(vars(worker))
    return attendant


def work(board, assignee="w", tenant=None, **figures):
    """One whole run, which reports after completing."""
    task = board.create("t", assignee=assignee, tenant=tenant, priority=9)
    claim, worker = start(board)
    worker.complete(summary="done")
    if figures:
        worker.report_usage(**figures)
    exits(board, claim)
    return task


def alerts(board):
    return board.events(0, kinds=["budget_spent"]).events


def would_start(board):
    return [task.id for task in dispatcher_of(board).would_start()]


def test_usage_is_grouped_and_unknown_cost_is_never_zero(board, clock):
    work(board, input_tokens="3B", output_tokens=5, cost="$2500.25", tenant="acme")
    clock.advance(DAY)
    work(board, input_tokens=10), work(board, "v", input_tokens=7), work(board, "v")

    w, v = (line.as_json() for line in board.usage().lines)
    assert (w["key"], w["input_tokens"], w["cost_usd"], w["runs_without_cost"]) == ("w", 3_000_000_010, 2500.25, 1)
    assert (v["runs"], v["runs_without_tokens"], v["cost_usd"]) == (2, 1, None)
    assert [(line.key, line.runs) for line in board.usage(by="tenant").lines] == [("acme", 1), (None, 3)]
    days = board.usage(by="day").lines
    assert [line.runs for line in days] == [1, 3]
    assert days[1].key == time.strftime("%Y-%m-%d", time.localtime(clock.wall / 1000))
    assert board.usage(since="today").total.runs == board.usage(since="1h").total.runs == 3
    assert board.usage(profile="v").total.usage.tokens == 7
    assert board.usage(tenant="acme", by="task").total.usage.cost_micro == 2_500_250_000
    board.create_board("side")
    work(board.on("side"), input_tokens=1)
    assert [(line.key, line.runs) for line in board.usage(by="board").lines] == [("default", 4), ("side", 1)]


def test_many_tokens_at_no_cost_stop_a_task_and_all_that_it_created(board):
    root = board.create("root", assignee="w", max_tokens="3B", max_cost="$5")
    claim, worker = start(board)
    child, sibling = (worker.create(title, assignee="v") for title in "ab")
    worker.report_usage(input_tokens="2B"), worker.report_usage(input_tokens="2B")
    worker.complete(summary="routed")
    exits(board, claim)
    claim, worker = start(board)
    assert worker.report_usage(input_tokens="999M").outcome is None

    assert worker.report_usage(output_tokens="1M").outcome == "reclaimed"

    with pytest.raises(StaleRun):
        worker.comment(None, "still here")
    assert (exits(board, claim).status, board.get(child.id).consecutive_failures) == ("blocked", 0)
    assert would_start(board) == []
    assert dispatcher_of(board).start_next().status == "blocked"
    assert len(alerts(board)) == 1
    command = f"kanban budget set {root.id} --tokens 6000000000"
    assert command in board.why(sibling.id).message
    assert [command in item.text for item in board.inbox()] == [True, True]
    for release in (board.unblock, board.approve, board.promote):
        with pytest.raises(Refused, match=command):
            release(child.id)
    assert board.usage(root.id).total.usage == Usage(2_999_000_000, 1_000_000, 0, None)
    assert board.usage(child.id).total.usage.tokens == 1_000_000_000

    assert board.set_budget(root.id, tokens="2B").released == []
    assert [task.id for task in board.set_budget(root.id, tokens="6B").released] == [child.id, sibling.id]
    assert board.get(root.id).max_cost_micro == 5_000_000
    assert would_start(board) == [child.id, sibling.id]


def test_a_budget_in_runs_is_not_renewed_by_a_release_and_lifts_no_other_hold(board):
    root = board.create("root", assignee="w", max_family_runs=1)
    claim, worker = start(board)
    child, held = worker.create("child", assignee="w"), worker.create("held", hold="Ask first.")
    assert worker.report_usage(input_tokens=5).outcome is None, "the last run that it allows may finish"
    worker.complete(summary="done")
    exits(board, claim)
    with pytest.raises(Refused, match="--runs 2"):
        board.claim(child.id)
    dispatcher_of(board).start_next()
    with pytest.raises(Refused, match="--runs 2"):
        board.unblock(child.id)
    assert [task.id for task in board.unset_budget(root.id).released] == [child.id]
    assert board.get(held.id).status == "blocked"


def test_a_stopped_agent_resumes_its_conversation_within_the_money_left(board):
    task = board.create("t", assignee="w", max_cost=1.5)
    board.set_budget(profile="w", cost=10)
    claim, worker = start(board)
    agent = attendant_of(worker)
    agent.report("talk", Usage(1, 1, 0, 500_000))
    assert agent.cost_left() == 1
    agent.report("talk", Usage(2, 2, 0, 1_600_000))
    agent.report("talk", Usage(3, 3, 0, 1_700_000))
    exits(board, claim)
    board.set_budget(task.id, cost=100)
    claim, worker = start(board)
    assert (claim.run.session, attendant_of(worker).cost_left(), len(alerts(board))) == ("talk", 8.3, 1)


@pytest.mark.parametrize("whose", [{"profile": "w"}, {"tenant": "a b"}, {}], ids=["profile", "tenant", "board"])
def test_a_daily_budget_stops_work_until_midnight(board, clock, whose):
    dispatcher = dispatcher_of(board)
    board.set_budget(**whose, tokens=100)
    task = board.create("t", assignee="w", tenant="a b")
    claim, worker = start(board)
    worker.report_usage(input_tokens=100)
    assert exits(board, claim).status == "ready"
    dispatcher.do_chores()

    reason = board.why(task.id)
    named = [word for key, name in (whose or {"board": "default"}).items() for word in (f"--{key}", name)]
    assert shlex.join(["kanban", "budget", "set", *named, "--tokens", "200"]) in reason.message
    assert (board.can_move(), board.can_move([task.id]), len(alerts(board))) == (False, False, 1)
    assert [item.text for item in board.inbox()] == [reason.message]
    with pytest.raises(Refused, match="daily budget"):
        board.claim(task.id)
    with pytest.raises(Refused, match="daily budget"):
        board.claim_next("w")
    other = board.create("other", assignee="v" if "profile" in whose else "w")
    assert (would_start(board), board.can_move()) == (([other.id], True) if whose else ([], False))

    clock.advance(dispatcher.next_timer() - 1)
    assert task.id not in would_start(board)
    clock.advance(1)
    assert time.localtime(clock.wall / 1000)[3:6] == (0, 0, 0)
    assert task.id in would_start(board)


def test_a_profiles_budget_covers_every_board_and_what_it_used_earlier_today(board):
    board.create_board("side")
    side = board.on("side")
    work(board)
    side.set_budget(profile="w", runs=3)
    work(side)
    first, _ = (side.create("t", assignee="w") for _ in range(2))
    assert would_start(side) == [first.id]
    start(side)
    waiting = board.create("t", assignee="w")
    assert board.why(waiting.id).code == "budget_spent"
    for each in (side, board, side):
        dispatcher_of(each).do_chores()
    assert len(alerts(board) + alerts(side)) == 1
    board.unset_budget(profile="w")
    assert (would_start(board), side.budgets()) == ([waiting.id], [])
    with pytest.raises(NotFound):
        board.unset_budget(profile="w")


def test_a_day_ends_at_local_midnight_when_the_clocks_change(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        noon = 1_805_040_000_000  # 14 March 2027
        hours = (daily.midnight_ms(noon, 1) - daily.midnight_ms(noon)) / 3_600_000
    time.tzset()
    assert hours == 23


def test_only_a_person_sets_a_budget(board):
    board.create("t", assignee="w")
    for agent in (start(board)[1], board.acting_as(Actor.client("c"))):
        for field in ("max_tokens", "max_cost", "max_family_runs"):
            with pytest.raises(Forbidden):
                agent.create("t", **{field: 5})
            with pytest.raises(Forbidden):
                agent.apply({"tasks": [{"title": "t", field: 5}]})
        with pytest.raises(Forbidden):
            agent.set_budget(profile="w", runs=9)


def test_plans_and_schedules_carry_budgets(board, clock):
    fields = {"max_tokens": "500k", "max_cost": "$1.50", "max_family_runs": 4}
    planned = board.apply({"tasks": [{"key": "a", "title": "a", **fields}]}).tasks["a"]
    schedule = board.create_schedule("b", "@daily", **fields)
    assert planned.budget.limits == board.create(**recurring.fields(schedule)).budget.limits == (500_000, 1_500_000, 4)


def test_a_budget_in_money_warns_until_the_profile_reports_cost(board):
    assert "tokens" in board.set_budget(profile="w", cost=5).warnings[0]
    assert board.set_budget(profile="w", tokens=500).warnings == []
    work(board, cost=0.1)
    assert board.set_budget(profile="w", cost=6).warnings == []


def test_budgets_survive_an_export_and_the_doctor_recounts_tallies(board):
    board.set_budget(tenant="t", tokens="3B")
    board.create("root", assignee="w", max_cost=3000)
    start(board)[1].create("child", assignee="w", tenant="t")
    start(board)[1].report_usage(input_tokens="3B", cost=2200)
    board.export(file := io.BytesIO())
    board.create_board("copy")
    board.on("copy").import_(io.BytesIO(file.getvalue()))
    assert [each[:2] for each in board.on("copy").budgets()] == [each[:2] for each in board.budgets()]
    assert [each.spent for each in board.budgets()] == ["tokens", None]
    with board._read() as tx:
        assert health.disagreements(tx) == []
    sql(board, "UPDATE tallies SET tokens = 1")
    with board._read() as tx:
        assert len(health.disagreements(tx)) == 5


@pytest.mark.parametrize("value", ["", "0", "-1", ".50", "1,5", "nan", "1e999", "2 dollars", True, "9" * 14, [1]])
@pytest.mark.parametrize("parse", [amounts.tokens, amounts.dollars])
def test_a_bad_amount_is_refused(parse, value):
    with pytest.raises(InvalidInput, match="limit"):
        parse(value, "limit")
