"""`hidden_units` for a recommender: the tastes that it found, each with its items.

Its hidden layer can be rotated without changing any score, so training leaves each taste smeared
over all the units. These are the units of the rotation in which each has a few items to itself.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nudgenet.phrasing import count_of, readable
from nudgenet.recommending.recommender import Recommender
from nudgenet.recommending.scorer import Scorer

_N_ITEMS, _N_SHOWN = 2000, 6  # The most popular, which people will know.
_FEWEST_UNITS, _N_TURNS = 24, 100


@dataclass(frozen=True)
class TasteItem:
    item: Any
    name: str
    weight: float


@dataclass(frozen=True)
class Taste:
    """`activation` is its mean over the histories that were given, if any."""

    unit: int  # From 1, by `share`.
    share: float  # Of the variance of popular items' vectors.
    activation: float | None
    items: list[TasteItem]


@dataclass(frozen=True)
class Tastes:
    width: int
    units: list[Taste]

    def __str__(self) -> str:
        lines = [f"{count_of(len(self.units), 'taste')}, from {self.width:,} hidden units"]
        for taste in self.units:
            level = "" if taste.activation is None else f", activation {taste.activation:+.2f}"
            lines += ["", f"Taste {taste.unit} ({taste.share:.1%} of the variance{level})"]
            lines += [f"  {each.weight:5.2f}  {readable(each.name)}" for each in taste.items]
        return "\n".join(lines)


def _varimax(loadings: np.ndarray) -> np.ndarray:
    """The rotation that makes each column's squares most uneven (Kaiser 1958)."""
    rotation = np.eye(loadings.shape[1])
    for _ in range(_N_TURNS):
        turned = loadings @ rotation
        squares = turned * turned
        left, _, right = np.linalg.svd(loadings.T @ (turned * (squares - squares.mean(axis=0))))
        rotation = left @ right
    return rotation


def tastes(model: Recommender, history: Any, top: int, **options: Any) -> Tastes:
    """The strongest, or those that a `history` excites most."""
    popular = np.argsort(-model.n_likes, kind="stable")[:_N_ITEMS]
    vectors = model.net.vectors[popular].astype(np.float64)
    principal = np.linalg.svd(vectors, full_matrices=False)[2][: max(top, _FEWEST_UNITS)].T
    axes = principal @ _varimax(vectors @ principal)
    axes *= np.where(((vectors @ axes) ** 3).sum(axis=0) < 0, -1, 1)
    axes = axes[:, np.argsort(-((vectors @ axes) ** 2).sum(axis=0))]
    weights, ids = vectors @ axes, model.catalog.as_given(is_text=False)[popular].tolist()
    shares = (weights**2).sum(axis=0) / max((vectors**2).sum(), 1e-30)

    activations = None
    if history is not None:
        inputs = model.read(history, Scorer.of(model), **options)[2]
        activations = model.net.hidden(inputs).sum(axis=0) @ axes / max(inputs.n_rows, 1)
    units = []
    for unit in np.argsort(-(shares if activations is None else activations))[:top].tolist():
        items = [
            TasteItem(ids[at], model.catalog.name_of(popular[at]), float(weights[at, unit]))
            for at in np.argsort(-weights[:, unit])[:_N_SHOWN]
            if weights[at, unit] > 0
        ]
        activation = None if activations is None else float(activations[unit])
        units.append(Taste(unit + 1, float(shares[unit]), activation, items))
    return Tastes(model.net.width, units)
