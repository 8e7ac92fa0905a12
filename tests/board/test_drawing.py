import re

import pytest

from taskyard.board.drawing import Graph
from taskyard.store.outline import Node


def shown(graph):
    return "".join(node.title for node in graph.nodes)


def test_a_task_with_several_parents_is_drawn_once(board):
    a = board.create("a", assignee="w")
    b, c = board.create("b", parents=[a.id]), board.create("c", parents=[a.id])
    d = board.create("d", parents=[b.id, c.id])
    assert list(board.graph(d.id).tree()) == [
        f"{a.id} [ready, w] a",
        f"├─ {b.id} [todo] b",
        f"│  └─ {d.id} * [todo] d",
        f"└─ {c.id} [todo] c",
        f"   └─ {d.id} (see above)",
    ]


def test_which_tasks_are_drawn(board):
    a = board.create("a")
    b = board.create("b", parents=[a.id])
    x = board.create("x")
    c = board.create("c", parents=[b.id, x.id])
    d = board.create("d", parents=[c.id])
    board.create("e")
    board.complete(a.id), board.complete(b.id), board.archive(x.id), board.archive(d.id)
    assert (shown(board.graph()), shown(board.graph(archived=True))) == ("bxce", "bxcde")
    assert (shown(board.graph(b.id)), shown(board.graph(b.id, archived=True))) == ("abxc", "abxcd")
    assert board.graph(c.id).edges == [(a.id, b.id), (b.id, c.id), (x.id, c.id)]
    assert f"{x.id} [archived unfinished] x" in board.graph().tree()


@pytest.mark.parametrize("shape", ["chain", "fan-in"])
def test_large_graphs_give_short_lines_and_each_task_once(shape):
    nodes = [Node(n, f"t_{n:08x}", "t", "todo", None, None) for n in range(10_001)]
    edges = [(node.id, nodes[node.seq + 1 if shape == "chain" else -1].id) for node in nodes[:-1]]
    lines = list(Graph(nodes, edges).tree())
    assert sorted(re.findall(r"(t_\w+) \[", "\n".join(lines))) == [node.id for node in nodes]
    assert len(lines) <= 2 * len(nodes)
    assert max(map(len, lines)) < 50


def test_a_title_stays_text(board):
    title = 'a"] --> <b>`x`</b> %%{init}%% #35; $$ direction LR 中文'
    task = board.create(f"\x1b[31m{title}\nend")
    graph = board.graph()
    assert list(graph.tree()) == [f"{task.id} [ready] {title} end"]
    label = re.fullmatch(r'    t_\w+\["t_\w+ \(ready\)<br>(.*)"\]', list(graph.mermaid())[1])[1]
    assert not re.search(r'["<>`%$\[\]]|direction\s', label)
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == f"{title} end".replace("$$", "$\u200b$")
