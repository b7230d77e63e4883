"""A column of words or tags: the sum of an embedding for each known term in the cell."""

import sys
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import repeat
from typing import Self

import numpy as np
from msgspec import structs

from nudgenet.features.columns.base import BaseColumn, Encoded, gap_share_of, recurring
from nudgenet.features.distribution import Difference, Profile
from nudgenet.features.drift import new_gaps, unknown_values
from nudgenet.features.identifiers import sample_texts, unique_share
from nudgenet.features.tokenizers import (
    TokenizerName,
    is_prose,
    separator_of,
    simplest_tokenizer,
    terms_of,
)
from nudgenet.io.columns import ColumnFormat
from nudgenet.parsing.cells import Categorical, Cells, as_categorical
from nudgenet.parsing.matching import in_use
from nudgenet.phrasing import count_of

MAX_TERMS, MAX_TERMS_PER_CELL = 20_000, 128
_MOST_COMPARED = 32  # The commonest terms.
_MOST_REMEMBERED = 100_000  # Texts. Training fits and encodes each one more than once.


def _terms_of_each(
    texts: Categorical, separator: str, tokenizer: TokenizerName, remembers: bool = False
) -> Iterator[Collection[str]]:
    """Of each distinct text. The two tokenizers agree on tags and on ASCII."""
    known = texts.memo.setdefault(("terms", separator), {})
    for text in map(str, texts.values):
        is_shared = tokenizer == "unicode" or separator or text.isascii()
        if not is_shared or (terms := known.get(text)) is None:
            terms = terms_of(text, separator, tokenizer)
            if remembers and is_shared and len(known) < _MOST_REMEMBERED:
                known[text] = tuple(map(sys.intern, terms))
        yield terms


def _vocabulary(
    texts: Categorical, separator: str, tokenizer: TokenizerName
) -> tuple[dict[str, float], int]:
    """The share of the rows that hold each recurring term, and the most terms in a cell."""
    counts, longest = Counter[str](), 0
    of_each = _terms_of_each(texts, separator, tokenizer, remembers=True)
    for terms, count in zip(of_each, texts.counts().tolist(), strict=True):
        counts.update(terms if count == 1 else dict.fromkeys(terms, count))
        longest = max(longest, len(terms))
    return {term: counts[term] / len(texts) for term in recurring(counts)[:MAX_TERMS]}, longest


class TextColumn(BaseColumn, frozen=True, tag="text"):
    """Unknown terms are ignored."""

    separator: str  # Between tags. Empty for words.
    tokenizer: TokenizerName  # For words.
    terms: tuple[str, ...]
    shares: tuple[float, ...]  # Of the rows that hold each term.
    most_terms: int  # In one cell. A cell with more keeps its rarest.

    kind = "text"
    form = "words"

    @classmethod
    def suits(cls, name: str, cells: Cells) -> bool:
        if not isinstance(cells, Categorical):
            return False
        texts = sample_texts(cells)
        return bool(separator_of(texts)) or (unique_share(cells) > 0.2 and is_prose(texts))

    @classmethod
    def fit(cls, name: str, cells: Cells, column_format: ColumnFormat) -> Self:
        texts = as_categorical(cells)
        separator = separator_of(list(map(str, texts.values)))
        shares, longest = _vocabulary(texts, separator, "unicode")
        return cls(
            name,
            column_format,
            gap_share_of(cells),
            scales=(),
            separator=separator,
            tokenizer="simple" if separator else simplest_tokenizer(shares),
            terms=tuple(shares),
            shares=tuple(shares.values()),
            most_terms=min(2 * longest, len(shares), MAX_TERMS_PER_CELL),
        )

    def extended(self, cells: Cells) -> Self:
        """New terms that recur get codes of their own."""
        shares = dict(zip(self.terms, self.shares, strict=True))
        shares |= _vocabulary(as_categorical(cells), self.separator, self.tokenizer)[0]
        terms = tuple(shares)[:MAX_TERMS]
        return structs.replace(self, terms=terms, shares=tuple(shares.values())[:MAX_TERMS])

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {term: code for code, term in enumerate(self.terms)}

    def tokenize(self, text: str) -> set[str]:
        return terms_of(text, self.separator, self.tokenizer)

    def encode(self, cells: Cells) -> Encoded:
        texts = in_use(as_categorical(cells))
        codes = np.full((len(texts.values) + 1, self.n_slots), -1, np.int32)  # The last is a gap's.
        code_of, n_slots = self._codes.get, self.n_slots
        for row, terms in enumerate(_terms_of_each(texts, self.separator, self.tokenizer)):
            # An unknown term sorts last, and reads as an empty slot.
            rarest_first = sorted(map(code_of, terms, repeat(-1)), reverse=True)[:n_slots]
            codes[row, : len(rarest_first)] = rarest_first
        return Encoded([], codes[texts.codes])

    def _has_only_unknown_terms(self, text: str) -> bool:
        known = self._codes.keys()
        if not known.isdisjoint(text.casefold().split(self.separator or None)):
            return False  # Most cells end here, and need not be tokenized twice.
        terms = self.tokenize(text)
        return bool(terms) and known.isdisjoint(terms)

    def drift(self, cells: Cells) -> Iterator[str]:
        texts = in_use(as_categorical(cells))
        yield from new_gaps(self.name, self.gap_share, texts)
        is_unknown = [self._has_only_unknown_terms(str(text)) for text in texts.values]
        what = f"only new or very rare {self._noun}s in {self.name!r}"
        yield from unknown_values(texts, is_unknown, what)

    def _counts(self, cells: Cells) -> np.ndarray:
        """How many cells hold each of the commonest terms."""
        texts, counts = in_use(as_categorical(cells)), dict.fromkeys(self.terms[:_MOST_COMPARED], 0)
        for text, count in zip(texts.values, texts.counts().tolist(), strict=True):
            for term in self.tokenize(str(text)) & counts.keys():
                counts[term] += count
        return np.array(list(counts.values()))

    def _difference(self, profile: Profile) -> Difference:
        shares = profile.counts / profile.n_values
        before = np.minimum(np.array(self.shares[: len(shares)]) / (1 - self.gap_share), 1)
        at = int(np.abs(shares - before).argmax())
        words = f"hold the {self._noun} {self.terms[at][:40]!r}"
        return Difference(words, shares[at], before[at], profile.n_values, n_sets=2 * len(shares))

    def is_consistent(self) -> bool:
        fits = 0 <= self.most_terms <= min(len(self.terms), MAX_TERMS_PER_CELL)
        return fits and not self.scales and len(self.shares) == len(self.terms)

    def sample(self, n_rows: int, rng: np.random.Generator) -> Cells:
        terms, shares = np.array(self.terms, object), np.array(self.shares)
        joint = self.separator or " "
        return Categorical.of(
            joint.join(terms[rng.random(len(terms)) < shares]) for _ in range(n_rows)
        )

    @property
    def code_names(self) -> list[str]:
        return [f"{self.name} has {term}" for term in self.terms]

    @property
    def n_slots(self) -> int:
        return self.most_terms

    @property
    def _noun(self) -> str:
        return "tag" if self.separator else "word"

    def describe(self) -> str:
        return count_of(len(self.terms), self._noun)

    def stored_values(self) -> str:
        return self.describe() if self.terms else ""
