"""A categorical column: an embedding for each category, and one that unknown categories share."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
from msgspec import structs

from nudgenet.errors import warn
from nudgenet.features.columns.base import (
    BaseColumn,
    Encoded,
    Shortcut,
    gap_share_of,
    recurring,
)
from nudgenet.features.distribution import Difference, Profile
from nudgenet.features.drift import new_gaps, unknown_values
from nudgenet.features.identifiers import unique_share
from nudgenet.features.scales import RARE_GAPS
from nudgenet.io.columns import ColumnFormat
from nudgenet.parsing.cells import Categorical, Cells, as_categorical, key_of
from nudgenet.parsing.matching import UNKNOWN, Matcher, in_use
from nudgenet.phrasing import count_of

OTHER, GAP = 0, 1  # The codes of an unknown category and of a gap. The known categories' follow.
_FIRST_KNOWN = 2
_MISSED_ROWS, _MISSED_SHARE = 10, 0.1
_MOST_COMPARED = 15  # Further categories share these groups, or luck alone would set them apart.
_EXACT_INTEGER = re.compile(r"-?[0-9]{1,15}")


class CategoryColumn(BaseColumn, frozen=True, tag="category"):
    """A category seen only once is not kept: it trains the embedding that new ones will use."""

    values: tuple[str, ...]
    counts: tuple[int, ...]  # Of the training rows with each code.

    kind = "category"
    form = "words"
    unknown_code = OTHER
    gap_code = GAP

    @classmethod
    def suits(cls, name: str, cells: Cells) -> bool:
        return unique_share(as_categorical(cells)) <= 0.9

    @classmethod
    def fit(cls, name: str, cells: Cells, column_format: ColumnFormat) -> Self:
        categorical, counts = as_categorical(cells), Counter[str]()
        for value, count in zip(categorical.values, categorical.counts().tolist(), strict=True):
            counts[key_of(value)] += count
        kept = recurring(counts)
        n_other, n_gaps = sum(n == 1 for n in counts.values()), int((categorical.codes < 0).sum())
        per_code = (n_other, n_gaps, *(counts[key] for key in kept))
        return cls(name, column_format, gap_share_of(cells), (), tuple(kept), per_code)

    def extended(self, cells: Cells) -> Self:
        """New categories that recur get codes of their own."""
        seen = self.fit(self.name, cells, self.format)
        values, counts = list(self.values), list(self.counts)
        counts[OTHER] += seen.counts[OTHER]
        counts[GAP] += seen.counts[GAP]
        for value, count in zip(seen.values, seen.counts[_FIRST_KNOWN:], strict=True):
            if (code := self.code_of(value)) == OTHER:
                values.append(value)
                counts.append(count)
            else:
                counts[code] += count
        self._warn_of_absent_categories(counts)
        return structs.replace(self, values=tuple(values), counts=tuple(counts))

    def _warn_of_absent_categories(self, new_counts: list[int]) -> None:
        """Those that a fair sample of the old rows would surely hold, and the new rows do not."""
        before = np.array(self.counts)
        added = np.array(new_counts[: len(before)]) - before
        expected = before / before.sum() * (sum(new_counts) - before.sum())
        missed = (before * (added == 0) * (expected >= _MISSED_ROWS))[_FIRST_KNOWN:]
        if (share := missed.sum() / before.sum()) > _MISSED_SHARE:
            warn(
                f"The new rows lack values of {self.name!r} that {share:.0%} of the old rows had, "
                f"such as {self.values[missed.argmax()]!r}. The model may get worse at those.",
                "To prevent that, include some old rows.",
                cause="absent categories",
                column=self.name,
            )

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.values)

    def code_of(self, value: object) -> int:
        index = self._matcher.index_of(value)
        return OTHER if index == UNKNOWN else _FIRST_KNOWN + index

    def encode(self, cells: Cells) -> Encoded:
        categorical = in_use(as_categorical(cells))
        codes = np.array([*map(self.code_of, categorical.values), GAP], np.int32)
        return Encoded([], codes[categorical.codes, None])

    def shortcut(self) -> Shortcut | None:
        known: list[Any] = list(self.values)
        if self.format.form != "words":  # Text would have to be parsed, as it was in training.
            known = [int(value) for value in known if _EXACT_INTEGER.fullmatch(value)]
        codes = {value: self.code_of(value) for value in known}
        for answer, value in zip((False, True), self.format.no_and_yes, strict=False):
            codes[answer] = self.code_of(value)
        return Shortcut((_FIRST_KNOWN, len(self.counts) - 1), codes.get, gap=GAP)

    def drift(self, cells: Cells) -> Iterator[str]:
        categorical = in_use(as_categorical(cells))
        yield from new_gaps(self.name, self.gap_share, categorical)
        is_unknown = [self.code_of(value) == OTHER for value in categorical.values]
        yield from unknown_values(categorical, is_unknown, f"a new or very rare {self.name!r}")

    def _grouped(self, per_code: np.ndarray) -> np.ndarray:
        """The count of unknown categories, and then of each group of known ones."""
        groups = np.arange(len(self.values)) % _MOST_COMPARED
        return np.r_[per_code[OTHER], np.bincount(groups, per_code[_FIRST_KNOWN:])]

    def _counts(self, cells: Cells) -> np.ndarray:
        codes = np.ravel(self.encode(cells).codes)  # type: ignore[arg-type]
        return self._grouped(np.bincount(codes, minlength=len(self.counts)))

    def _difference(self, profile: Profile) -> Difference:
        """The total variation distance: the share of rows that would have to change category."""
        shares, before = profile.counts / profile.n_values, self._grouped(np.array(self.counts))
        # New rows are unknown about as often as a training row would be, had it been left out.
        n_twice = 2 * self.counts[_FIRST_KNOWN:].count(2)
        unknown = np.clip(shares[0], before[0] / before.sum(), (before[0] + n_twice) / before.sum())
        before = np.r_[unknown, before[1:] * (1 - unknown) / max(before[1:].sum(), 1)]
        risen = np.flatnonzero(shares > before)
        most = int((shares - before).argmax())
        words = (
            "are new or very rare values" if most == 0 else f"are {self.values[most - 1][:40]!r}"
        )
        if len(risen) > 1 or (most and len(self.values) >= most + _MOST_COMPARED):
            words += " or others that have grown"
        totals = shares[risen].sum(), before[risen].sum()
        return Difference(words, *totals, profile.n_values, n_sets=2 ** len(shares))

    def is_consistent(self) -> bool:
        return not self.scales and len(self.counts) == _FIRST_KNOWN + len(self.values)

    def sample(self, n_rows: int, rng: np.random.Generator) -> Cells:
        codes = rng.choice(len(self.counts), n_rows, p=np.divide(self.counts, sum(self.counts)))
        return Categorical(np.where(codes == GAP, -1, codes), self._labels)

    @property
    def _labels(self) -> list[str]:
        return ["(other)", "(gap)", *self.values]

    @property
    def has_learned_unknowns(self) -> bool:
        return self.counts[OTHER] >= RARE_GAPS * sum(self.counts)

    @property
    def code_names(self) -> list[str]:
        return [f"{self.name} = {label}" for label in self._labels]

    @property
    def n_slots(self) -> int:
        return 1

    def describe(self) -> str:
        once = f", and {self.counts[OTHER]:,} seen only once" if self.counts[OTHER] else ""
        return count_of(len(self.values), "value") + once

    def stored_values(self) -> str:
        return count_of(len(self.values), "category", "categories") if self.values else ""
