"""Finding skills: folders with a `SKILL.md`, in the Agent Skills format. `create` uses this, so it stays light."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from taskyard.config.home import Home
from taskyard.model import limits, values
from taskyard.model.errors import BadFile, InvalidInput, NotFound

FILE = "SKILL.md"
BUNDLED = Path(__file__).parents[1] / "lanes" / "skills"

_DESCRIPTION_CHARACTERS = 1024  # the format's own limit
_FRONT_MATTER_BYTES = 16 * limits.KIB


def is_name(name: str) -> bool:
    """Wider than the format's rule, since folders in use have capitals, dots and underscores. Never a path."""
    return re.fullmatch(r"\w[\w.-]{0,63}", name) is not None


def own(home: Home, profile: str) -> list[Path]:
    """The `SKILL.md` of each of the profile's own skills."""
    found = (home.profiles.directory(profile) / "skills").glob(f"*/{FILE}")
    return sorted(path for path in found if is_name(path.parent.name) and os.path.isfile(path))


def find(home: Home, name: str, profiles: Iterable[str | None]) -> Path:
    """A pinned skill's `SKILL.md`. Of `profiles`, those that exist are searched first, in order."""
    if not is_name(name):
        raise InvalidInput(
            f"{values.shown(name)} is not a skill's name. Give the name of a folder in skills/, not a path."
        )
    owners = [home.profiles.directory(each) for each in dict.fromkeys(profiles) if each and home.profiles.exists(each)]
    places = [*(folder / "skills" for folder in (*owners, home.path)), BUNDLED]
    for place in places:
        if os.path.isfile(path := place / name / FILE):
            return path
    raise NotFound(
        f"There is no skill {name}: {name}/{FILE} was looked for in {', '.join(map(str, places))}. "
        "Put it in one of them.",
        code="missing_skill",
    )


def description(path: Path) -> str:
    from taskyard.config import excerpts, yamlfile

    front = re.match(r"(---[ \t]*\n.*?)^---[ \t]*$", excerpts.read(path, _FRONT_MATTER_BYTES), re.S | re.M)
    fields = yamlfile.parse(front[1], str(path)) if front else None
    if not isinstance(fields, dict) or not isinstance(text := fields.get("description"), str):
        raise BadFile(f"{path}, line 1: expected `name:` and `description:` between two lines of `---`.")
    return values.first_line(" ".join(text.split()), _DESCRIPTION_CHARACTERS)
