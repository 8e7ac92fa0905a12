"""What counts as a word, the same for the index, a query and a snippet.

Text is folded character by character, so that a place in the folded text leads back to the original. Scripts that
are written without spaces get a token for each character, and a word in them is a phrase of those tokens.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from taskyard.model import values
from taskyard.model.errors import InvalidInput

QUERY_CHARACTERS = 1_000
_SHORTEST_PREFIX = 3
_BEFORE, _SNIPPET = 24, 160

_UNSPACED = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HANGUL", "BOPOMOFO", "THAI", "LAO", "KHMER", "MYANMAR")
_EDGE = "\x01"  # stands on both sides of a character that is a token alone
# Both are punctuation, which folding removes, so no text can hold them.
_GAP = "·"  # keeps 数据 from matching 数。据
_BREAK = " ¶ "  # keeps a phrase from running on from one comment into the next
_BETWEEN = f" {_EDGE}"


class _Folding(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
        folded = "".join(map(_kept, parts.replace("ı", "i")))
        stands_alone = unicodedata.category(character) == "So" or unicodedata.name(parts[0], "").startswith(_UNSPACED)
        self[code] = f"{_EDGE}{folded}{_EDGE}" if stands_alone and folded.strip() else folded
        return self[code]


def _kept(character: str) -> str:
    category = unicodedata.category(character)
    if "\u0300" <= character <= "\u036f" or "\ufe00" <= character <= "\ufe0f" or category == "Cf":
        return ""  # accents, and marks that are not seen
    return character if category[0] in "LMN" or category == "So" else " "


_FOLDING = _Folding()


def fold(text: str) -> str:
    """Tokens, with only spaces and ASCII controls between them."""
    folded = unicodedata.normalize("NFC", text).translate(_FOLDING)
    return folded if folded.isascii() else re.sub(f"{_EDGE} (?= *{_EDGE})", _EDGE + _GAP, folded)


def fold_all(texts: Iterable[str]) -> str:
    return _BREAK.join(map(fold, texts))


class Term(NamedTuple):
    """Tokens that must follow one another. With `prefix`, the last may be the start of a longer word."""

    tokens: tuple[str, ...]
    prefix: bool

    def position_in(self, folded: str) -> int | None:
        phrase = f"[{_BETWEEN}]+".join(map(re.escape, self.tokens))
        found = re.search(f"(?<![^{_BETWEEN}]){phrase}" + ("" if self.prefix else f"(?![^{_BETWEEN}])"), folded)
        return None if found is None else found.start()


def terms(query: object) -> list[Term]:
    """Words, and phrases in double quotes. Nothing else has a meaning of its own."""
    text = values.label(query, "query", QUERY_CHARACTERS)
    found = []
    for phrase, word in re.findall(r'["“]([^"“”]*)["”]|([^\s"“”]+)', text):
        folded = fold(phrase or word)
        if tokens := tuple(folded.replace(_EDGE, " ").split()):
            found.append(Term(tokens, bool(word) and len(word) >= _SHORTEST_PREFIX and folded[-1] not in _BETWEEN))
    if not found:
        raise InvalidInput(f"{values.shown(text)} has no word to look for. Punctuation is not searched.")
    return list(dict.fromkeys(found))


def snippet(text: str, position: int) -> str:
    """One line from around a position in the folded text."""
    text = unicodedata.normalize("NFC", text)
    at = bisect_right(list(accumulate(len(_FOLDING[ord(each)]) for each in text)), position)
    start = max(0, at - _BEFORE)
    if start and (space := text.find(" ", start, start + _BEFORE // 2)) >= 0:
        start = space + 1
    end = start + _SNIPPET
    return ("…" if start else "") + " ".join(text[start:end].split()) + ("…" if end < len(text) else "")
