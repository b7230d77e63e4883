"""A text column's contribution, split among the words or tags of one row's text."""

from collections.abc import Iterator

import numpy as np

from nudgenet.engine import Inputs
from nudgenet.features.columns import TextColumn
from nudgenet.features.encoder import Encoder
from nudgenet.insight.mixing import Mixer
from nudgenet.insight.shapley import Background, Shapley, with_total

ABSENT = "(absent words)"
_FEWEST_DONORS, _WORDS_AT_FULL_SAMPLES = 16, 16


class _Words:
    """Each of a row's terms is a part. The last part is the lack of the donor's other terms."""

    def __init__(self, codes: np.ndarray, slots: slice, n_cells: int) -> None:
        self._codes, self._slots = codes, slots
        self.n_parts, self.n_cells = len(codes) + 1, n_cells + 2 * len(codes)

    def mix(self, rows: Inputs, donors: Inputs, kept: np.ndarray) -> Inputs:
        theirs = donors.codes[:, self._slots]
        is_shared = np.isin(theirs, self._codes)
        # A term that the donor has too is there throughout, and so earns nothing.
        has_own = kept[:, :-1].copy()
        has_own[is_shared.nonzero()[0], np.searchsorted(self._codes, theirs[is_shared])] = True
        terms = np.where(has_own, self._codes, -1), np.where(is_shared | kept[:, -1:], -1, theirs)
        codes, rarest_first = donors.codes.copy(), np.sort(np.hstack(terms))[:, ::-1]
        codes[:, self._slots] = rarest_first[:, : theirs.shape[1]]
        return donors._replace(codes=codes)


class WordSplitter:
    """For one text column, which is the `part` of that number."""

    def __init__(self, encoder: Encoder, column: int, mixer: Mixer, part: int) -> None:
        text, indices = encoder.columns[column], encoder.indices[column]
        assert isinstance(text, TextColumn)
        self._terms, self._first_code = text.terms, indices.codes.start
        self._slots = slice(indices.slots.start, indices.slots.stop)
        self._mixer, self.part = mixer, part

    def _contexts(self, row: Inputs, donors: Inputs, seed: int) -> Inputs:
        """The donors as they are when the text's turn comes, early for some and late for others."""
        turns = (np.arange(donors.n_rows)[:, None] + 0.5) / donors.n_rows
        kept = np.random.default_rng(seed).random((donors.n_rows, self._mixer.n_parts)) < turns
        kept[:, self.part] = False
        return self._mixer.mix(row, donors, kept)

    def split(
        self, shapley: Shapley, row: Inputs, background: Background, samples: int, total: np.ndarray
    ) -> list[dict[str, float]]:
        """For each outcome, what each term adds to its `total`, largest first."""
        codes = np.sort(row.codes[0, self._slots])
        codes = codes[codes >= 0]
        words = _Words(codes, self._slots, self._mixer.n_cells)
        affordable = samples * _WORDS_AT_FULL_SAMPLES // words.n_parts
        n_donors = min(samples, max(affordable, _FEWEST_DONORS))
        contexts = Background.even(self._contexts(row, background.few(n_donors), shapley.seed))
        values = with_total(shapley.values(words, row, contexts, n_donors)[0], total)
        names = [*(self._terms[code] for code in codes - self._first_code), ABSENT]
        return [
            dict(sorted(zip(names, own, strict=True), key=lambda pair: -abs(pair[1])))
            for own in values.T.tolist()
        ]


def word_splitters(encoder: Encoder, mixer: Mixer) -> Iterator[tuple[str, WordSplitter]]:
    """By part. Text that is grouped with other columns is not split."""
    texts = {own.name: at for at, own in enumerate(encoder.columns) if isinstance(own, TextColumn)}
    for index, (part, names) in enumerate(mixer.parts.items()):
        if len(names) == 1 and names[0] in texts:
            yield part, WordSplitter(encoder, texts[names[0]], mixer, index)
