"""Reading the start of a Markdown file for a prompt, at a cost that does not grow with the file."""

from pathlib import Path

from taskyard.model import limits
from taskyard.model.errors import BadFile


def read(path: Path, most_bytes: int, *, errors: str = "strict") -> str:
    """The text, with a note if it was cut. A missing file is empty."""
    try:
        with path.open(encoding="utf-8-sig", errors=errors) as file:
            data = file.read(most_bytes + 1).replace("\0", " ").encode()
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise BadFile(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    text = data[:most_bytes].decode(errors="ignore").strip()
    if len(data) > most_bytes:
        return f"{text}\n[Cut at {limits.size(most_bytes)}. The whole text is in {path}.]".lstrip()
    return text
