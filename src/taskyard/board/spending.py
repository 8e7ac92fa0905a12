"""Usage, and the budgets that limit it."""

from taskyard.board.claims import Claiming


class Spending(Claiming):
    pass
