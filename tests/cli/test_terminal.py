import os
import pty
import re
import subprocess
from contextlib import suppress

from rich.cells import cell_len

from tests.support.yard import KANBAN

COLOUR = re.compile(r"\x1b\[(\d+;)*(3\d|9\d)[;m]")


def on_a_terminal(yard, *words, **env):
    ours, theirs = pty.openpty()
    env = yard.env | {"TERM": "xterm", "COLUMNS": "80"} | env
    process = subprocess.Popen([KANBAN, *words], env=env, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    output = b""
    with suppress(OSError):  # Linux reports the end of a terminal's output as an error.
        while chunk := os.read(ours, 4096):
            output += chunk
    os.close(ours)
    assert process.wait() == 0, output
    return output.decode()


def test_columns_line_up_with_chinese_and_emoji_and_ids_stay_whole(yard):
    names = ("ascii", "研究员", "🚀🚀")
    tasks = [yard.board.create("TITLE [bold]x[/] " + "长" * 90, assignee=name) for name in names]
    lines = re.sub(r"\x1b\[[\d;]*m", "", on_a_terminal(yard, "list")).splitlines()
    rows = [line for line in lines if "TITLE" in line]
    assert [row.split()[0] for row in rows] == ["ID", *(task.id for task in tasks)]
    assert len({cell_len(row[: row.index("TITLE")]) for row in rows}) == 1
    assert max(map(cell_len, lines)) <= 80
    assert "[bold]x[/]" in rows[1]


def test_no_color_is_honoured(yard):
    yard.profile("w", "true")
    for verb in ("run", "list"):
        for env, coloured in (({}, True), ({"NO_COLOR": "1"}, False)):
            yard.board.create("task", assignee="w")
            assert bool(COLOUR.search(on_a_terminal(yard, verb, **env))) == coloured
