"""Questions that must not create a home or a board by being asked."""

import os
import re

from taskyard.board.session import Session
from taskyard.config.home import Home, locate
from taskyard.model import actors
from taskyard.store import hints

MOST_HINTS = 50


def existing_home() -> Home | None:
    return Home() if os.path.isdir(locate() / "doorbells") else None


def permit_person(doing: str) -> None:
    if actors.from_environment(os.environ).kind == "run":
        Session().permit("manage", doing)


class GlancedBoard(Session):
    def hints(self, typed: str) -> dict[str, str]:
        """The ids and titles of a few tasks whose id could start with what was typed."""
        digits = "" if typed.lower() == "t" else typed.lower().removeprefix("t_")
        if not re.fullmatch("[0-9a-f]{0,8}", digits) or not self.dir.path.is_dir() or not self.may("route"):
            return {}
        with self._read() as tx:
            return dict(hints.starting(tx, f"t_{digits}", MOST_HINTS) if digits else hints.likely(tx, MOST_HINTS))
