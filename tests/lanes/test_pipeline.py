from contextlib import ExitStack
from importlib import import_module

import pytest

from tests.support.script import Call, Say


@pytest.mark.slow
def test_a_pipeline_passes_its_hand_offs_and_files_through_three_different_agents(yard):
    names, tasks, scripts = ("claude", "codex", "builtin"), [], []
    with ExitStack() as stack:
        for name in names:
            agent = stack.enter_context(import_module(f"tests.lanes.harnesses.{name}").harness(yard))
            yard("profile", "create", name, *agent.flags)
            done = Call("kanban_complete", {"summary": f"Hand-off from {name}.", "metadata": {"by": name}})
            agent.script.add(agent.shell(f"echo {name} >> relay.txt"), done, Say("Finished."))
            parents = [task.id for task in tasks[-1:]]
            tasks.append(yard.board.create(name, assignee=name, parents=parents, workspace=f"dir:{yard.out}"))
            scripts.append(agent.script)
        yard("run", timeout=150)

    assert (yard.out / "relay.txt").read_text().split() == list(names)
    assert [yard.board.runs(task.id)[0].lane for task in tasks] == list(names)
    for earlier, script in zip(names, scripts[1:], strict=False):
        assert f'Hand-off from {earlier}.\nMetadata: {{"by":"{earlier}"}}' in script.requests[0].prompt
