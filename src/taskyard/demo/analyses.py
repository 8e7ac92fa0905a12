"""The analyses. Each reads the clone, and gives a line and a table to hand off."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from taskyard.demo import git
from taskyard.model import limits, values

MOST_COMMITS = 20_000
RANKINGS = ("size", "files")
_ROWS = 10
_MARKERS = ("TODO", "FIXME", "XXX", "HACK")
_SUFFIXES = {
    "C": "c h",
    "C#": "cs",
    "C++": "cc cpp cxx hh hpp",
    "CSS": "css scss",
    "Elixir": "ex exs",
    "Go": "go",
    "HTML": "htm html",
    "Java": "java",
    "JavaScript": "cjs js jsx mjs",
    "JSON": "json",
    "Kotlin": "kt kts",
    "Markdown": "md",
    "PHP": "php",
    "Python": "py pyi",
    "Ruby": "rb",
    "Rust": "rs",
    "Shell": "bash sh zsh",
    "SQL": "sql",
    "Swift": "swift",
    "TOML": "toml",
    "TypeScript": "ts tsx",
    "YAML": "yaml yml",
}
_LANGUAGES = {f".{suffix}": language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


class Finding(NamedTuple):
    """In a row, text comes from the repository, an integer is a count, and a float is a share."""

    summary: str
    lead: str  # Markdown, so nothing from the repository
    columns: Sequence[str]
    rows: Sequence[Sequence[str | int | float]]
    bounds: list[str]


def languages(clone: Path, ranking: str) -> Finding:
    data, bounds = git.read(clone, "ls-tree", "-r", "--long", "-z", "HEAD")
    files: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    for record in data.split(b"\0")[:-1]:
        facts, _, path = record.partition(b"\t")
        mode, _, _, size = facts.split()
        if mode.startswith(b"100") and size.isdigit():  # Not a link, a submodule or a file that was never fetched.
            language = _LANGUAGES.get(PurePosixPath(path.decode(errors="replace")).suffix.lower(), "Other")
            files[language] += 1
            sizes[language] += int(size)
    ranked = sizes if ranking == "size" else files
    rows = [(name, files[name], sizes[name], amount / (ranked.total() or 1)) for name, amount in _top(ranked.items())]
    return Finding(
        f"{rows[0][0]} leads by {ranking}, {rows[0][3]:.0%}" if rows else "no files",
        f"{_count(files.total(), 'file')}, {limits.size(sizes.total())} in all, ranked by {ranking}.",
        ("Language", "Files", "Bytes", f"Share of {ranking}"),
        rows,
        bounds,
    )


def hot_spots(clone: Path) -> Finding:
    # No path begins with a slash, so one marks each commit. A newline comes before a commit's first path.
    records, bounds = _log(clone, "--format=tformat:/", "--name-only", "--no-renames")
    changes: Counter[bytes] = Counter()
    commits, previous = 0, b""
    for record in records:
        if record != b"/":
            changes[record.removeprefix(b"\n") if previous == b"/" else record] += 1
        elif commits == MOST_COMMITS:
            bounds.append(_newest_only())
            break
        else:
            commits += 1
        previous = record
    rows = [(name, count, count / commits) for name, count in _top((_text(n), c) for n, c in changes.items())]
    return Finding(
        f"{values.first_line(rows[0][0], 60)}, {_count(rows[0][1], 'change')}" if rows else "none",
        f"The most changed of {_count(len(changes), 'file')}, over {_count(commits, 'commit')}.",
        ("File", "Changes", "Share of commits"),
        rows,
        bounds,
    )


def authors(clone: Path) -> Finding:
    records, bounds = _log(clone, "--format=%as %aN")
    if len(records) > MOST_COMMITS:
        bounds.append(_newest_only())
    days: dict[str, list[str]] = {}
    for record in records[:MOST_COMMITS]:
        day, _, name = record.partition(b" ")
        days.setdefault(_text(name), []).append(_text(day))
    commits = sum(map(len, days.values()))
    top = _top((name, len(own)) for name, own in days.items())
    summary = f"{_count(commits, 'commit')} by {_count(len(days), 'author')}"
    return Finding(
        summary,
        f"{summary}.",
        ("Author", "Commits", "First", "Latest", "Share of commits"),
        [(name, count, min(days[name]), max(days[name]), count / commits) for name, count in top],
        bounds,
    )


def markers(clone: Path) -> Finding:
    pattern = "|".join(_MARKERS)
    data, bounds = git.read(clone, "grep", "-I", "-z", "-n", "-w", "-E", pattern, "HEAD", "--")
    kinds: Counter[str] = Counter()
    rows = []
    for path, number, line in re.findall(rb"HEAD:([^\0]*)\0(\d+)\0([^\n]*)\n", data[: data.rfind(b"\n") + 1]):
        if found := re.search(rf"\b({pattern})\b.*".encode(), line):
            kinds[found[1].decode()] += 1
            if kinds.total() <= _ROWS:
                rows.append((f"{_text(path)}:{int(number)}", _text(found[0], 100)))
    summary = ", ".join(f"{count:,} {kind}" for kind, count in _top(kinds.items())) or "none"
    first = f" These are the first {_ROWS}." if kinds.total() > _ROWS else ""
    return Finding(summary, f"Lines that mark open work: {summary}.{first}", ("Where", "Note"), rows, bounds)


def _log(clone: Path, *words: str) -> tuple[list[bytes], list[str]]:
    """It lists one commit more than is counted, to show whether there are more."""
    data, bounds = git.read(clone, "log", "-z", f"--max-count={MOST_COMMITS + 1}", *words, "HEAD", "--")
    if (clone / "shallow").exists():
        bounds.append("The repository is shallow, so its older history is missing.")
    return data.split(b"\0")[:-1], bounds


def _newest_only() -> str:
    return f"Only the newest {MOST_COMMITS:,} commits were counted."


def _top(counts: Iterable[tuple[str, int]]) -> list[tuple[str, int]]:
    return sorted(counts, key=lambda pair: (-pair[1], pair[0]))[:_ROWS]


def _text(data: bytes, most: int = 200) -> str:
    return values.first_line(data.decode(errors="replace").replace("\n", " "), most)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
