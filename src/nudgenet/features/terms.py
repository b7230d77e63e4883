"""Cutting text into terms: its words, or the tags between its separators."""

import re
from collections import Counter
from collections.abc import Sequence

_WORD = re.compile(r"\w+")
_PROSE = 5  # Words to a cell. Titles, names and addresses have fewer.
_COMMON = 5  # Cells to a word.


def terms_of(text: str, separator: str) -> set[str]:
    """With no separator, the terms are words."""
    folded = text.casefold()
    if not separator:
        return set(_WORD.findall(folded))
    return {tag.strip() for tag in folded.split(separator)} - {""}


def separator_of(texts: Sequence[str]) -> str:
    """The mark between tags, as in `Action|Comedy`, or nothing if these distinct texts have none.

    Commas and semicolons also occur in names and prose, so their tags must recur.
    """
    for mark in "|;,":
        if sum(mark in text for text in texts) > len(texts) / 5:
            tags = set().union(*(terms_of(text, mark) for text in texts))
            if mark == "|" or len(tags) < 0.75 * len(texts):
                return mark
    return ""


def is_prose(texts: Sequence[str]) -> bool:
    """Whether these distinct texts are long, or share nearly all of their words."""
    counts = Counter(word for text in texts if " " in text for word in terms_of(text, ""))
    n_common = sum(count for count in counts.values() if count >= _COMMON)
    return counts.total() >= _PROSE * len(texts) or n_common > 0.9 * max(counts.total(), len(texts))
