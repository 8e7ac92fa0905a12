"""Our side of the benchmark at a tiny size, and its table. Nothing here needs Hermes."""

import pytest

from bench import agents, content, report, tours
from bench.measuring import BenchError, interleave
from bench.rows import commands, cycles, graphs, hop, keepers, passes, start, verbs
from bench.sides import WORKER, Taskyard
from taskyard import Board
from taskyard.cli.verbs import MODULES

pytestmark = pytest.mark.slow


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


def test_a_copy_of_a_filled_board_has_none_of_the_first_ones_later_changes(side, tmp_path):
    side.fill(20)
    side.command("create", "Only here")
    copy = Taskyard(tmp_path)
    copy.fill(20)
    with Board.open(home=copy.home / ".kanban") as real:
        assert real.cursor() == content.census(20)["events"]


def test_every_verb_is_timed_or_has_a_reason_not_to_be():
    verbs.check_coverage()
    with pytest.raises(BenchError, match=r"time \['juggle'\]"):
        verbs.check_coverage([*MODULES, "juggle"])
    with pytest.raises(BenchError, match=r"\['watch'\], which are not verbs"):
        verbs.check_coverage(MODULES.keys() - {"watch"})


def test_every_step_of_the_tours_does_its_work(side):
    board = verbs.Toured(side, verbs.SMALL)
    for tour in (*(tour for tour, _, _ in verbs.TOURS), tours.DATA):
        assert list(verbs.measure(tour, [board], rounds=1)) == [step for step in tour if step.timed]
    with pytest.raises(BenchError, match="printed nothing like"):
        board.take(tours.Step("stats", "", "juggled"), 0)


@pytest.mark.parametrize(("shape", "parents"), [("chain", 1), ("fan-in", 4)])
def test_a_graph_has_its_shape_and_is_completed(side, shape, parents):
    assert min(graphs.seconds_per_task(side, shape, 5)) > 0
    with Board.open(home=side.home / ".kanban") as real:
        assert max(len(real.show(task.id).parents) for task in real.list(status="done")) == parents


def test_a_pass_that_finds_work_is_not_taken_for_an_idle_one(side):
    assert passes.seconds_per_pass(passes.with_waiting(side, 12), after_write=True, count=2) > 0
    side.add_instant_worker()
    side.call("chain", length=1, assignee=WORKER)
    with pytest.raises(BenchError, match="not an idle one"):
        passes.seconds_per_pass(side, after_write=False, count=100_000)


def test_keepers_are_weighed_while_all_their_workers_run(side):
    sizes = keepers.keeper_bytes(side, count=3)
    assert len(sizes) == 3
    assert all(10**6 < size < 10**8 for size in sizes)


def test_a_real_agent_is_timed_and_weighed_at_its_first_request(side):
    with agents.claude(side) as crew:
        assert 0 < start.seconds_to_start(crew) < 120
        attendant, agent = keepers.beside_an_agent(crew)
    assert 10**6 < attendant < agent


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
        report.growth("free", 0.0002, 0.0005, limit=None),
        report.memory("size", 15 * 2**20, limit_mb=15),
    ]
    assert report.table(results).splitlines() == [
        "| Work   | Taskyard          | Hermes  | Ratio  | Target  | Result |",
        "| ------ | ----------------- | ------- | ------ | ------- | ------ |",
        "| time   | 50.0 ms           | 2.00 s  | 40.00× | ≥ 30×   | met    |",
        "| rate   | 900/s             | 1,000/s | 0.90×  | ≥ 2×    | missed |",
        "| memory | 1.0 MiB           | 2.0 MiB | 2.00×  | ≥ 2×    | met    |",
        "| growth | 60.0 ms / 40.0 ms |         | 1.50×  | ≤ 1.3×  | missed |",
        "| cpu    | 0.10%             | 2.00%   |        | < 1%    | met    |",
        "| free   | 500 µs / 200 µs   |         | 2.50×  |         |        |",
        "| size   | 15.7 MB           |         |        | ≤ 15 MB | missed |",
    ]
