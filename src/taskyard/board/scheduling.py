"""Recurring schedules."""

from taskyard.board.creating import Creating


class Scheduling(Creating):
    pass
