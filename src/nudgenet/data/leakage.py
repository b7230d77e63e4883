"""Spotting an input that gives a target away."""

from collections.abc import Iterator, Sequence

import numpy as np

from nudgenet.engine import Inputs
from nudgenet.errors import warn
from nudgenet.features.encoder import Encoder, ignoring
from nudgenet.targets import Target

_FEWEST_ROWS = 100
_FEWEST_CHANGES = 20  # With fewer rows off the commonest value, a perfect order could be luck.
_UNEXPLAINED = 0.002


def _sort_keys(
    encoder: Encoder, inputs: Inputs, ranks: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Each column's name, with numbers to sort it by. A category's is its mean rank."""
    for column, indices in zip(encoder.columns, encoder.indices, strict=True):
        for number in indices.numbers:
            yield column.name, inputs.numbers[:, number]
        if column.unknown_code is not None:
            codes = inputs.codes[:, indices.slots.start] - indices.codes.start
            counts = np.bincount(codes)
            if np.count_nonzero(counts) <= len(codes) / 10:
                yield column.name, np.bincount(codes, ranks)[codes] / counts[codes]


def _leaking_columns(
    encoder: Encoder, inputs: Inputs, actual: np.ndarray, is_class: bool
) -> list[str]:
    """Sorted by one, the target changes from row to row no more than if it were sorted itself."""
    _, values, counts = np.unique(actual, return_inverse=True, return_counts=True)
    if len(actual) < _FEWEST_ROWS or len(actual) - counts.max() < _FEWEST_CHANGES:
        return []
    ranks = (np.cumsum(counts) - counts / 2)[values]

    def roughness(ordered: np.ndarray) -> float:
        steps = ordered[1:] - ordered[:-1]
        return float(np.count_nonzero(steps) if is_class else (steps * steps).sum())

    least, shuffled = roughness(np.sort(ranks)), roughness(ranks)
    if shuffled - least < _FEWEST_CHANGES:  # Its classes hardly repeat, so any order would do.
        return []
    allowed = least + _UNEXPLAINED * (shuffled - least)
    keys = _sort_keys(encoder, inputs, ranks)
    return list({name: None for name, key in keys if roughness(ranks[key.argsort()]) <= allowed})


def warn_of_leakage(
    encoder: Encoder, inputs: Inputs, targets: Sequence[Target], actual: np.ndarray
) -> None:
    """The rows must be in random order. A table's only input is plainly meant to tell."""
    if len(encoder.columns) < 2:
        return
    for target, own in zip(targets, actual.T, strict=True):
        known = np.flatnonzero(~np.isnan(own))
        is_class = bool(target.labels)
        if names := _leaking_columns(encoder, inputs.take(known), own[known], is_class):
            warn(
                f"{names[0]!r} alone gives {target.name!r} away, almost exactly. If it will not "
                f"be known when you predict, the scores are too good to be true.",
                f"Train again with {ignoring(names)}.",
                options={"ignore": names},
                cause="leakage",
                column=names[0],
            )
