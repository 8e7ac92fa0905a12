"""Our side of the benchmark at a tiny size, and its table. Nothing here needs Hermes."""

import pytest

from bench import content, report
from bench.measuring import BenchError, interleave
from bench.rows import commands, cycles, hop
from bench.sides import Taskyard
from taskyard import Board


@pytest.fixture
def side(tmp_path):
    return Taskyard(tmp_path)


def test_the_commands_really_change_a_filled_board(side):
    board = commands.Commands(side, 20)
    medians = commands.measure([board], rounds=1)
    assert list(medians) == ["create", "show", "complete", "stats"]
    with Board.open(home=side.home / ".kanban") as real:
        assert real.stats().by_status["done"] == 19
        assert len(real.show(content.task_id(1)).events) == 11


def test_a_chain_is_run_by_real_workers(side):
    assert 0 < hop.seconds_per_hop(side, hops=2) < 10
    assert len(list(side.marks.iterdir())) == 4


def test_work_that_did_not_happen_is_refused(side):
    assert cycles.per_second(side, count=3) > 0
    untouched = side.call("chain", length=1, assignee="nobody")
    with pytest.raises(BenchError, match=f"left {untouched[0]} ready"):
        side.check_done(untouched)


def test_subjects_take_turns_and_an_outlier_does_not_count():
    order, figures = [], {"a": [1, 900, 3], "b": [5, 4, 6]}

    def sample(subject):
        order.append(subject)
        return figures[subject].pop()

    assert interleave(sample, ["a", "b"], rounds=3) == {"a": 3, "b": 5}
    assert "".join(order) == "abbaab"


def test_the_table_holds_each_figure_against_its_target():
    results = [
        report.faster("time", 0.05, 2, target=30),
        report.more_per_second("rate", 900, 1000, target=2),
        report.smaller("memory", 2**20, 2**21, target=2),
        report.growth("growth", 0.04, 0.06, limit=1.3),
        report.share("cpu", 0.001, 0.02, limit=0.01),
    ]
    assert report.table(results).splitlines() == [
        "| Work   | Taskyard          | Hermes  | Ratio  | Target | Result |",
        "| ------ | ----------------- | ------- | ------ | ------ | ------ |",
        "| time   | 50.0 ms           | 2.00 s  | 40.00× | ≥ 30×  | met    |",
        "| rate   | 900/s             | 1,000/s | 0.90×  | ≥ 2×   | missed |",
        "| memory | 1.0 MiB           | 2.0 MiB | 2.00×  | ≥ 2×   | met    |",
        "| growth | 60.0 ms / 40.0 ms |         | 1.50×  | ≤ 1.3× | missed |",
        "| cpu    | 0.10%             | 2.00%   |        | < 1%   | met    |",
    ]
