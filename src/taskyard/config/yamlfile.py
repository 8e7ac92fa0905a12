"""Reading and editing the YAML that users write, with a line number for every mistake."""

import io
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from taskyard.config import files
from taskyard.model import values
from taskyard.model.errors import BadFile, TaskyardError

Check = Callable[[object, str], Any]


class Section(dict[str, object]):
    """A mapping that knows the line on which it starts, and that of each key."""

    def __init__(self, line: int) -> None:
        self.line = line
        self.lines: dict[str, int] = {}


def parse(text: str, source: str) -> object:
    """Sections, lists, text and None.

    Scalars stay as they were typed, since only the field knows whether `no` or `1.10` is a word or a value.
    """
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    try:
        root = YAML(typ="safe").compose(text)
        return None if root is None else _plain(root, source, {})
    except MarkedYAMLError as error:
        start = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
        raise BadFile(f"{source}, line {error.problem_mark.line + 1}: {error.problem}{start}.") from None
    except YAMLError as error:
        raise BadFile(f"{source}: {' '.join(str(error).split())}.") from None
    except RecursionError:
        raise BadFile(f"{source} is nested too deeply, or refers to itself.") from None


def _plain(node: Any, source: str, seen: dict[int, object]) -> object:
    if node.id == "scalar":
        return None if str(node.tag).endswith(":null") else node.value
    if id(node) not in seen:  # An alias is converted once, however often it is used.
        if node.id == "sequence":
            seen[id(node)] = [_plain(item, source, seen) for item in node.value]
        else:
            seen[id(node)] = _section(node, source, seen)
    return seen[id(node)]


def _section(node: Any, source: str, seen: dict[int, object]) -> Section:
    section = Section(node.start_mark.line + 1)
    for key_node, value_node in node.value:
        key, line = key_node.value, key_node.start_mark.line + 1
        if not isinstance(key, str):
            raise BadFile(f"{source}, line {line}: a key must be plain text. Put text with braces in quotes.")
        if key in section:
            raise BadFile(f"{source}, line {line}: {key} is already set on line {section.lines[key]}. Keep one.")
        section[key], section.lines[key] = _plain(value_node, source, seen), line
    merged = section.pop("<<", [])
    for other in merged if isinstance(merged, list) else [merged]:
        if not isinstance(other, Section):
            raise BadFile(f"{source}, line {section.lines['<<']}: << must refer to a mapping.")
        for key in other.keys() - section.keys():
            section[key], section.lines[key] = other[key], other.lines[key]
    return section


def read_fields(path: Path, checks: Mapping[str, Check], what: str) -> dict[str, Any]:
    """The checked values of a file that is one mapping. A key whose check gives None counts as absent."""
    section = parse(files.read_text(path), str(path))
    if section is None:
        return {}
    if not isinstance(section, Section):
        raise BadFile(f"{path}, line 1: expected lines of the form `name: value`, with a space after the colon.")
    fields = {}
    for key, value in section.items():
        try:
            fields[key] = checks[values.one_of(key, what, checks)](value, key)
        except TaskyardError as error:
            raise BadFile(f"{path}, line {section.lines[key]}: {error}") from None
    return {key: value for key, value in fields.items() if value is not None}


def optional(check: Check) -> Check:
    return lambda value, what: None if value is None or value == "" else check(value, what)


def edit(path: Path, changes: Mapping[str, object]) -> None:
    """Set keys, or remove those set to None, and keep the user's comments and order."""
    from ruamel.yaml import YAML

    with files.lock(path.parent):
        text = files.read_text(path) if path.exists() else ""
        if not isinstance(parse(text, str(path)), Section | None):
            raise BadFile(f"{path}, line 1: expected lines of the form `name: value`. Mend it in an editor.")
        yaml = YAML()
        yaml.preserve_quotes, yaml.width = True, 4096
        document = yaml.load(text) or {}
        for key, value in changes.items():
            if value is None:
                document.pop(key, None)
            else:
                document[key] = list(value) if isinstance(value, tuple) else value
        output = io.StringIO()
        if document:
            yaml.dump(document, output)
        # The library hangs each comment on a key, and so drops those that have none left.
        dumped = output.getvalue()
        dropped = [f"{line}\n" for line in text.splitlines() if line.startswith("#") and line not in dumped]
        files.write_atomically(path, "".join(dropped) + dumped)
