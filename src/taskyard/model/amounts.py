"""Amounts of tokens and money, as people type and read them."""

import re

from taskyard.model import values
from taskyard.model.errors import InvalidInput

MOST_TOKENS = 10**12
MOST_DOLLARS = 10**6
_FACTORS = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}
_NUMBER = r"(?:\d{1,3}(?:,\d{3}){1,5}|\d{1,18})(?:\.\d{1,24})?"


def tokens(value: object, what: str, least: int = 1) -> int:
    if not (found := re.fullmatch(f"({_NUMBER})([kmb]?)", str(value).strip().lower())):
        raise InvalidInput(f"{what} must be a number of tokens such as 80000, 500k or 2M, not {values.shown(value)}.")
    number = round(float(found[1].replace(",", "")) * _FACTORS[found[2]])
    if not least <= number <= MOST_TOKENS:
        raise InvalidInput(f"{what} must be from {least} to {MOST_TOKENS:,} tokens.")
    return number


def dollars(value: object, what: str, least: float = 0.000001) -> float:
    # A digit must come first: `.50` is what a shell leaves of an unquoted `$1.50`.
    if not (found := re.fullmatch(rf"\$?({_NUMBER}(?:e-\d{{1,2}})?)", str(value).strip())):
        raise InvalidInput(
            f"{what} must be US dollars such as 1.50 or '$1.50' (quoted, in a shell), not {values.shown(value)}."
        )
    if not least <= (number := float(found[1].replace(",", ""))) <= MOST_DOLLARS:
        raise InvalidInput(f"{what} must be from ${plain_dollars(micro(least))} to ${MOST_DOLLARS:,}.")
    return number


def micro(amount: float) -> int:
    return round(amount * 1_000_000)


def plain_dollars(cost_micro: int) -> str:
    """Exact, with at least the cents."""
    whole, part = divmod(cost_micro, 1_000_000)
    return f"{whole}.{f'{part:06}'.rstrip('0'):0<2}"


def spell(unit: str, amount: int) -> str:
    if unit == "cost":
        return f"${plain_dollars(amount)}"
    return f"{amount:,} {unit.removesuffix('s') if amount == 1 else unit}"
