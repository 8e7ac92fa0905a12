"""A small repository, for a demo that is run outside any."""

from pathlib import Path

from taskyard.demo import cloning, git

_FIRST_COMMIT = 1_736_157_600  # 2025-01-06
_BETWEEN_COMMITS = 9 * 86_400

_STORE = """\
import sqlite3
from pathlib import Path

db = sqlite3.connect("links.db")
db.executescript(Path("schema.sql").read_text())


def add(url):
    # TODO: refuse addresses that are not http or https
    with db:
        return db.execute("INSERT INTO links (url) VALUES (?)", [url]).lastrowid
"""
_FIND = """

def find(number):
    row = db.execute("SELECT url FROM links WHERE id = ?", [number]).fetchone()
    return row[0]  # FIXME: fails for an unknown number
"""
_REMOVE = """

def remove(number):
    with db:
        db.execute("DELETE FROM links WHERE id = ?", [number])
"""
_PAGE = '<!doctype html>\n<form><input name="url"><button>Shorten</button></form>\n<script src="form.js"></script>\n'
_FORM = """\
document.forms[0].onsubmit = async (event) => {
  event.preventDefault();
  // TODO: show errors
  const reply = await fetch("/links", { method: "POST", body: event.target.url.value });
  event.target.url.value = await reply.text();
};
"""

# For each commit: its author, its subject, and the text that it appends to each file.
_HISTORY = (
    ("Server team", "Store links", {"store.py": _STORE, "schema.sql": "CREATE TABLE IF NOT EXISTS links (\n"}),
    ("Server team", "Finish the schema", {"schema.sql": "  id INTEGER PRIMARY KEY,\n  url TEXT NOT NULL\n);\n"}),
    ("Docs team", "Say what this is", {"README.md": "# Short links\n\nTurns long addresses into numbers.\n"}),
    ("Server team", "Look links up", {"store.py": _FIND, "CHANGES.md": "- Links can be looked up.\n"}),
    ("Web team", "Add a page", {"web/index.html": _PAGE}),
    ("Web team", "Send the form", {"web/form.js": _FORM}),
    ("Docs team", "Explain the storage", {"docs/storage.md": "Links are kept in `links.db`.\n"}),
    ("Server team", "Remove links", {"store.py": _REMOVE}),
)


def make(path: Path) -> None:
    files: dict[str, str] = {}
    stream = ""
    for number, (author, subject, additions) in enumerate(_HISTORY):
        when = _FIRST_COMMIT + number * _BETWEEN_COMMITS
        stream += f"commit refs/heads/main\ncommitter {author} <> {when} +0000\n{_data(subject)}"
        for name, text in additions.items():
            files[name] = files.get(name, "") + text
            stream += f"M 644 inline {name}\n{_data(files[name])}"
    cloning.create(path)
    git.run(f"--git-dir={path}", "fast-import", stdin=stream.encode())


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"
