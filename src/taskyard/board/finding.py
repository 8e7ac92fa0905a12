"""Finding out: search, the inbox, diagnostics and the graph."""

from taskyard.board.explaining import Explaining


class Finding(Explaining):
    pass
