"""A part of the graph, and its two drawings. Time and output are linear in its tasks and links."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from taskyard.host.terminal import printable
from taskyard.model.records import JsonObject
from taskyard.model.states import UNFINISHED
from taskyard.store import outline
from taskyard.store.database import Tx
from taskyard.store.outline import Node

_DEEPEST = 8  # A deeper branch goes on at the margin.
_LABEL_CHARACTERS = 80


class Graph(NamedTuple):
    nodes: list[Node]  # oldest first
    edges: list[tuple[str, str]]  # (parent, child)
    focus: str | None = None

    def as_json(self) -> JsonObject:
        return {
            "task_id": self.focus,
            "nodes": [
                {"id": node.id, "title": node.title, "status": node.status, "assignee": node.assignee}
                | {"finished": node.completed_ms is not None}
                for node in self.nodes
            ],
            "edges": [{"parent": parent, "child": child} for parent, child in self.edges],
        }

    def tree(self) -> Iterator[str]:
        """Lines with children below their parents. A task is drawn under one parent, and referred to under the rest."""
        by_id = {node.id: node for node in self.nodes}
        children = defaultdict(list)
        for parent, child in self.edges:
            children[parent].append(child)
        has_parent = {child for _, child in self.edges}
        tops = deque(node.id for node in self.nodes if node.id not in has_parent)
        drawn: set[str] = set()
        while tops:
            continued = []
            stack = [(tops.popleft(), "", "", 0)]
            while stack:
                task_id, branch, indent, depth = stack.pop()
                if task_id not in drawn:
                    drawn.add(task_id)
                    yield branch + self._line(by_id[task_id])
                elif depth:
                    yield f"{branch}{task_id} (see above)"
                    continue
                else:
                    yield f"{task_id} (continued)"
                if depth == _DEEPEST and children[task_id]:
                    yield f"{indent}└─ (continued below)"
                    continued.append(task_id)
                    continue
                for position, child in enumerate(reversed(children[task_id])):
                    fork, rail = ("├─ ", "│  ") if position else ("└─ ", "   ")
                    stack.append((child, indent + fork, indent + rail, depth + 1))
            tops.extendleft(reversed(continued))

    def _line(self, node: Node) -> str:
        return f"{node.id}{' *' * (node.id == self.focus)} [{_state(node)}] {_one_line(node.title)}"

    def mermaid(self) -> Iterator[str]:
        yield "flowchart TD"
        for node in self.nodes:
            title = _one_line(node.title)
            title = title if len(title) <= _LABEL_CHARACTERS else title[: _LABEL_CHARACTERS - 1] + "…"
            yield f'    {node.id}["{node.id} ({_escaped(_state(node))})<br>{_escaped(title)}"]'
        yield from (f"    {parent} --> {child}" for parent, child in self.edges)
        if self.focus:
            yield f"    style {self.focus} stroke-width:4px"


def _state(node: Node) -> str:
    status = "archived unfinished" if node.status == "archived" and node.completed_ms is None else node.status
    return f"{status}, {_one_line(node.assignee)}" if node.assignee else status


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())


def _escaped(text: str) -> str:
    """Quotes are not enough: within them Mermaid still reads HTML, Markdown, `%%` and even `direction LR`."""
    text = re.sub(r"\$(?=\$)", "$\u200b", text)  # `$$` opens a formula even when it is written as codes.
    return re.sub(r"[^\w ,.'()/?!-]|_|(?<=direction) ", lambda found: f"#{ord(found[0])};", text)


def graph(tx: Tx, focus: str | None, *, archived: bool) -> Graph:
    if focus is None:
        work, above = outline.with_status(tx, [*UNFINISHED, "archived"] if archived else UNFINISHED), []
    else:
        work, above = outline.reached(tx, focus, upward=False), outline.reached(tx, focus, upward=True)
    shown = {node.id: node for node in work if archived or node.status != "archived" or node.id == focus}
    into_work = outline.links_into(tx, shown)
    parents = outline.nodes(tx, {parent for parent, _ in into_work} - shown.keys())
    # A parent that was archived unfinished still holds its children back, so it is never hidden.
    context = {
        node.id: node
        for node in (*parents, *above)
        if node.id not in shown and (archived or node.status != "archived" or node.completed_ms is None)
    }
    shown |= context
    edges = [edge for edge in into_work + outline.links_into(tx, context) if edge[0] in shown]
    return Graph(
        sorted(shown.values()), sorted(edges, key=lambda edge: (shown[edge[0]].seq, shown[edge[1]].seq)), focus
    )
