"""Creating a whole graph at once."""

from taskyard.board.creating import Creating


class Planning(Creating):
    pass
