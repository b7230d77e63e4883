"""Cutting text into terms: its words, or the tags between its separators."""

import operator
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Literal, NamedTuple, TypeAlias

# "simple" takes runs of letters and digits. "unicode" differs only where that goes wrong: it keeps
# combining marks in their words, and cuts scripts without spaces into characters and their pairs.
TokenizerName: TypeAlias = Literal["simple", "unicode"]

_SEPARATORS = "|;,\N{IDEOGRAPHIC COMMA}\N{FULLWIDTH COMMA}\N{ARABIC COMMA}"
_SIMPLE_WORD = re.compile(r"\w+")
_UNSPACED = (
    "\u0e00-\u0fff"  # Thai, Lao and Tibetan.
    "\u1000-\u109f\u1780-\u17ff"  # Myanmar and Khmer.
    "\u3005-\u3007\u3040-\u30ff\uff66-\uff9f"  # Japanese kana.
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han.
)
_PROSE = 5  # Words to a cell. Titles, names and addresses have fewer.
_COMMON = 5  # Cells to a word.
_CHARACTERS_PER_WORD = 2  # In Chinese and Japanese.


class _Patterns(NamedTuple):
    special: re.Pattern[str]  # A character at which the two tokenizers differ.
    spaced_word: re.Pattern[str]
    unspaced_run: re.Pattern[str]
    unspaced_character: re.Pattern[str]


@cache
def _patterns() -> _Patterns:
    """`re` has no class for combining marks. Variation selectors only choose a glyph."""
    characters = map(chr, (*range(0x300, 0xFE00), *range(0x10000, 0x1F000)))
    marks = "".join(each for each in characters if unicodedata.category(each)[0] == "M")
    spaced, unspaced = rf"[^\W{_UNSPACED}]", rf"(?=\w)[{_UNSPACED}][{marks}]*"
    return _Patterns(
        re.compile(f"[{_UNSPACED}{marks}]"),
        re.compile(f"{spaced}+(?:[{marks}]+\N{ZERO WIDTH JOINER}?{spaced}*)*"),
        re.compile(f"(?:{unspaced})+"),
        re.compile(unspaced),
    )


def _is_simple(text: str) -> bool:
    return text.isascii() or not _patterns().special.search(text)


def simplest_tokenizer(terms: Iterable[str]) -> TokenizerName:
    """The one that finds these terms. The simple one is easier to restate outside Python."""
    return "simple" if all(map(_is_simple, terms)) else "unicode"


def terms_of(text: str, separator: str = "", tokenizer: TokenizerName = "unicode") -> set[str]:
    """With no separator, the terms are words.

    >>> sorted(terms_of("New 東京都"))
    ['new', '京', '京都', '東', '東京', '都']
    """
    folded = text.casefold()
    if separator:
        return {tag.strip() for tag in folded.split(separator)} - {""}
    if tokenizer == "simple" or _is_simple(folded):
        return set(_SIMPLE_WORD.findall(folded))
    patterns = _patterns()
    terms = set(patterns.spaced_word.findall(folded))
    for run in patterns.unspaced_run.findall(folded):
        characters = patterns.unspaced_character.findall(run)
        terms.update(characters, map(operator.add, characters, characters[1:]))
    return terms


def separator_of(texts: Sequence[str]) -> str:
    """The mark between tags, as in `Action|Comedy`, or nothing if these distinct texts have none.

    Commas and semicolons also occur in names and prose, so their tags must recur.
    """
    for mark in _SEPARATORS:
        if sum(mark in text for text in texts) > len(texts) / 5:
            tags = set().union(*(terms_of(text, mark) for text in texts))
            if mark == "|" or len(tags) < 0.75 * len(texts):
                return mark
    return ""


def is_prose(texts: Sequence[str]) -> bool:
    """Whether these distinct texts are long, or share nearly all of their terms."""
    counts, n_words = Counter[str](), 0.0
    for text in texts:
        n_unspaced = 0 if _is_simple(text) else len(_patterns().unspaced_character.findall(text))
        if " " in text or n_unspaced > 2 * _CHARACTERS_PER_WORD:
            counts.update(terms := terms_of(text))
            n_spaced = len(_patterns().spaced_word.findall(text)) if n_unspaced else len(terms)
            n_words += n_spaced + n_unspaced / _CHARACTERS_PER_WORD
    n_common = sum(count for count in counts.values() if count >= _COMMON)
    return n_words >= _PROSE * len(texts) or n_common > 0.9 * max(counts.total(), len(texts))
