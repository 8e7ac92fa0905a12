"""The home's boards."""

import os
from typing import TYPE_CHECKING

from taskyard.board.session import Session

if TYPE_CHECKING:
    from taskyard.board.catalogue import BoardSummary, Catalogue


class Boards(Session):
    def boards(self, *, archived: bool = False) -> "list[BoardSummary]":
        """The home's boards, `default` first, then the archived ones if asked. A run sees only its own."""
        if self.actor.kind == "run":
            return [self.describe_board()]
        return self._catalogue().summaries(archived=archived)

    def describe_board(self) -> "BoardSummary":
        """This board. If it cannot be read, `problem` says why."""
        return self._catalogue().summary(self.slug)

    def create_board(
        self,
        slug: str,
        *,
        name: str | None = None,
        description: str | None = None,
        icon: str | None = None,
        color: str | None = None,
        default_workdir: str | os.PathLike[str] | None = None,
        database: str | None = None,
    ) -> "BoardSummary":
        """Add a board, in SQLite or else in a schema of the PostgreSQL database with this URL."""
        fields = {"name": name, "description": description, "icon": icon, "color": color}
        workdir = default_workdir and os.fspath(default_workdir)
        return self._catalogue("create boards").add(slug, fields | {"default_workdir": workdir}, database)

    def switch_board(self, slug: str) -> "BoardSummary":
        """Choose the board that later commands mean when they name none. This object stays on its own."""
        return self._catalogue("switch boards").switch(slug)

    def rename_board(self, slug: str, name: str) -> "BoardSummary":
        """Change the name that is shown. The slug never changes."""
        return self._catalogue("rename boards").rename(slug, name)

    def set_default_workdir(self, slug: str, path: str | os.PathLike[str] | None) -> "BoardSummary":
        """Set what the workspace `dir` means with no path. None clears it."""
        return self._catalogue("change boards").amend(slug, default_workdir=os.fspath(path) if path else None)

    def archive_board(self, slug: str) -> "BoardSummary":
        """Move a board that has no active runs to `boards/_archived/`."""
        return self._catalogue("remove boards").put_away(slug)

    def restore_board(self, name: str, *, slug: str | None = None) -> "BoardSummary":
        """Bring back an archive by its name, or a slug's newest archive; under another slug if one is given."""
        return self._catalogue("restore boards").bring_back(name, slug)

    def delete_board(self, slug: str) -> None:
        """Delete a board that has no active runs, with its files and its schema. There is no way back."""
        self._catalogue("remove boards").delete(slug)

    def close_removed_boards(self) -> list[str]:
        """For a long-lived program: close its connections to boards that were removed or replaced, and name them."""
        return self._databases.close_stale()

    def _catalogue(self, changing: str | None = None) -> "Catalogue":
        from taskyard.board.catalogue import Catalogue

        if changing:
            self.permit("manage", changing)
        return Catalogue(self._databases)
