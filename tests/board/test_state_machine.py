"""Random sequences of operations by people, workers and the dispatcher, checked against the task rules."""

import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from graphlib import TopologicalSorter

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from taskyard import NotFound, Refused, StaleRun
from taskyard.board import Claim
from tests.conftest import FakeClock
from tests.support.kernel import add_profiles, dispatcher_of, exits, set_settings, sql

CAP, MAX_RUNS = 3, 5
anyone = st.integers(0, 50)
ENDINGS = ["completed", "crashed", "timed_out", "protocol_violation", "rate_limited", "stale", "reclaimed"]


class Rules(RuleBasedStateMachine):
    """The model knows the links, the keys, who is stopped and which workers live. It works the rest out afresh."""

    def __init__(self, open_board):
        super().__init__()
        self.clock = FakeClock()
        self.home = tempfile.mkdtemp()
        self.board = open_board(self.home, self.clock.clock)
        self.dispatcher = dispatcher_of(self.board)
        add_profiles(self.board, "a", "b")
        set_settings(self.board, max_in_progress=CAP, max_runs=MAX_RUNS, max_review_rounds=1)
        self.ids, self.links, self.keys = [], set(), {}
        self.claims, self.alive = [], set()
        self.blocked, self.finished, self.archived = set(), set(), set()
        self.implementers, self.rejections, self.reviewed = {}, Counter(), set()  # the first only while in review

    def teardown(self):
        self.board.close()
        shutil.rmtree(self.home)

    def pick(self, number):
        return self.ids[number % len(self.ids)]

    def attempt(self, operation, *arguments, **options):
        """A refusal must change nothing."""
        before = self.snapshot()
        with suppress(Refused, NotFound):
            return operation(*arguments, **options)
        assert self.snapshot() == before
        return None

    def snapshot(self):
        return self.board.cursor(), self.board.list(archived=True), self.board.active_runs()

    @initialize()
    def first_tasks(self):
        for assignee in "aab":
            self.create([], None, assignee, 0, hold=False)
        self.dispatch(2)

    @rule(
        parents=st.lists(anyone, max_size=2),
        key=st.sampled_from([None, None, "k1", "k2"]),
        assignee=st.sampled_from(["a", "b", "a", "ghost", None]),
        priority=st.integers(-1, 1),
        hold=st.sampled_from([False] * 5 + [True]),
    )
    def create(self, parents, key, assignee, priority, hold):
        parents = [self.pick(number) for number in parents]
        task = self.board.create(
            "t", parents=parents, idempotency_key=key, assignee=assignee, priority=priority, hold="h" if hold else None
        )
        if key and self.keys.setdefault(key, task.id) in self.ids:
            assert task.id == self.keys[key]
            return
        assert task.id not in self.ids
        self.ids.append(task.id)
        self.links |= {(parent, task.id) for parent in parents}
        self.blocked |= {task.id} if hold else set()

    @rule(parent=anyone, child=anyone)
    def link(self, parent, child):
        pair = self.pick(parent), self.pick(child)
        running = self.board.get(pair[1]).status == "running"
        allowed = pair in self.links or not (running or pair[0] in self.descendants(pair[1]))
        assert bool(self.attempt(self.board.link, *pair)) == allowed
        self.links |= {pair} if allowed else set()

    def descendants(self, task_id):
        return {task_id}.union(*(self.descendants(child) for parent, child in self.links if parent == task_id))

    @rule(which=anyone)
    def unlink(self, which):
        if pairs := sorted(self.links, key=lambda pair: [self.ids.index(each) for each in pair]):
            self.board.unlink(*(pair := pairs[which % len(pairs)]))
            self.links.remove(pair)

    @rule(
        which=anyone, verb=st.sampled_from(["complete", "block", "unblock", "unblock", "archive", "cancel", "reclaim"])
    )
    def a_person_moves(self, which, verb):
        if task := self.attempt(getattr(self.board, verb), self.pick(which)):
            self.moved(task.id, verb)

    def moved(self, task_id, verb):
        self.blocked.discard(task_id)
        stopped = {"complete": self.finished, "block": self.blocked, "archive": self.archived, "cancel": self.archived}
        stopped.get(verb, set()).add(task_id)

    def handed_in(self, claim):
        """A worker says that it has finished, which ends the task only if nobody has to review it."""
        if claim.task.id in self.implementers or claim.task.id not in self.reviewed:
            self.finished.add(claim.task.id)
        else:
            self.implementers[claim.task.id] = claim.run.profile

    @rule(which=st.integers(1, 3), reviewer=st.sampled_from(["a", "b", "b", None]))
    def a_worker_asks_for_review_or_rejects(self, which, reviewer):
        claim = self.claims[-which % len(self.claims)]
        worker, task = self.board.acting_as(claim.actor), self.board.get(claim.task.id)
        if task.current_run_id != claim.run.id:
            return
        if task.id in self.implementers:
            sent = worker.request_changes(reason="wrong")
            assert sent.assignee == self.implementers.pop(task.id)
            self.rejections[task.id] += 1
            self.reviewed.add(task.id)
            self.blocked |= {task.id} if self.rejections[task.id] > 1 else set()
        else:
            self.implementers[task.id] = task.assignee
            self.reviewed |= {task.id} if worker.request_review(summary="s", reviewer=reviewer).reviewer else set()

    @rule(which=anyone)
    def claim_by_hand(self, which):
        if claim := self.attempt(self.board.claim, self.pick(which), ttl=100):
            self.claims.append(claim)

    @rule(times=st.integers(1, 3))
    def dispatch(self, times):
        self.dispatcher.do_chores()
        for _ in range(times):
            standings = self.board.standings(self.ids)
            eligible = [task for task, reason in standings if reason.code in ("starting", "budget_spent")]
            taken = self.dispatcher.start_next()
            best = min(eligible, key=lambda task: (-task.priority, self.ids.index(task.id)), default=None)
            assert (best and best.id) == (taken and (taken.task if isinstance(taken, Claim) else taken).id)
            if isinstance(taken, Claim):
                assert best.assignee in {"a", "b"} - {self.implementers.get(best.id)}
                assert best.run_count < (best.max_runs or MAX_RUNS)
                parents = {parent for parent, child in self.links if child == best.id}
                assert not {claim.task.id for claim in self.alive} & {best.id, *parents}
                self.claims.append(taken)
                self.alive.add(taken)
            elif taken:
                self.blocked.add(taken.id)

    @rule(which=st.integers(1, 4), verb=st.sampled_from(["complete", "block", "wait for a helper", "comment"]))
    def a_worker_writes(self, which, verb):
        claim = self.claims[-which % len(self.claims)]
        worker, task_id = self.board.acting_as(claim.actor), claim.task.id
        before = self.snapshot()
        owns = self.board.get(task_id).current_run_id == claim.run.id
        try:
            if verb == "wait for a helper" and claim.task.depth < 5:
                helper = worker.create("helper", assignee="b").id
                self.ids.append(helper)
                self.links.add((helper, worker.link(helper, task_id).child.id))
                worker.block(reason="helper", kind="dependency")
            elif verb == "complete":
                worker.complete(summary="s")
            elif verb == "block":
                worker.block(reason="why")
            else:
                worker.comment(None, "c")
        except StaleRun:
            assert not owns
        if owns and verb == "complete":
            self.handed_in(claim)
        elif owns:
            self.moved(task_id, verb)
        else:
            assert self.snapshot() == before

    @rule(which=anyone, ending=st.sampled_from(ENDINGS))
    def a_worker_exits(self, which, ending):
        if not self.alive:
            return
        claim = sorted(self.alive, key=lambda claim: claim.run.id)[which % len(self.alive)]
        self.alive.remove(claim)
        before = self.board.get(claim.task.id)
        after = exits(self.board, claim, ending)
        if before.current_run_id != claim.run.id:
            assert after == before
        elif ending == "completed":
            self.handed_in(claim)
        elif ending == "protocol_violation" or (ending in ("crashed", "timed_out") and before.consecutive_failures):
            self.blocked.add(after.id)
        else:
            assert after.consecutive_failures - before.consecutive_failures == (ending in ("crashed", "timed_out"))

    @rule(seconds=st.sampled_from([2, 2, 400, -30_000]))
    def time_passes(self, seconds):
        self.clock.wall += seconds * 1000
        self.clock.steady += max(0, seconds) * 1000

    @rule(which=anyone)
    def reads_change_nothing(self, which):
        before = self.snapshot()
        for read in (self.board.show, self.board.why, self.board.context, self.board.runs):
            read(self.pick(which))
        self.board.stats(), self.board.needs_person(), self.board.can_move(), self.dispatcher.would_start()
        assert self.snapshot() == before

    @invariant()
    def every_status_follows_from_the_facts(self):
        open_runs = dict(sql(self.board, "SELECT task_id, id FROM runs WHERE ended_ms IS NULL"))
        tasks = self.board.list(archived=True, sort="created")
        assert [task.id for task in tasks] == self.ids
        for task in tasks:
            waits = {parent for parent, child in self.links if child == task.id} - self.finished
            stated = {"archived": self.archived, "done": self.finished, "blocked": self.blocked, "running": open_runs}
            queued = "todo" if waits else "review" if task.id in self.implementers else "ready"
            expected = next((status for status, ids in stated.items() if task.id in ids), queued)
            assert (task.status, task.open_parents, task.current_run_id) == (
                expected,
                len(waits),
                open_runs.get(task.id),
            )
        assert self.board.stats().by_status == Counter(task.status for task in tasks if task.status != "archived")

    @invariant()
    def the_graph_and_the_caps_hold(self):
        assert set(sql(self.board, "SELECT parent_id, child_id FROM links")) == self.links
        sorter = TopologicalSorter()
        for parent, child in self.links:
            sorter.add(child, parent)
        sorter.prepare()
        active = self.board.active_runs()
        assert len({run.task_id for run in active}) == len(active) <= CAP
        assert {run.id for run in active if run.lane} == {claim.run.id for claim in self.alive}
        assert sql(self.board, "SELECT count(*), coalesce(max(id), 0) FROM events") == [(self.board.cursor(),) * 2]


@pytest.mark.slow
def test_the_task_rules_hold(open_board, store_server):
    machine = seed(2027)(lambda: Rules(open_board))
    examples = 60 if store_server is None else 25  # Each step takes five times as long on a server.
    quick = settings(max_examples=examples, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(machine, settings=quick)
