"""Running a network's heads: each one's link and loss, from the table, on its own outputs."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np

from nudgenet.engine.cpu.compiling import expanded, kernel, switch
from nudgenet.engine.cpu.matrix import Matrix, as_matrix, columns_of
from nudgenet.engine.cpu.vectors import Row, at
from nudgenet.engine.losses import LOSSES, Head

_LINKS = list(dict.fromkeys(loss.link for loss in LOSSES.values()))
_NUMBERS = {name: (n, _LINKS.index(loss.link)) for n, (name, loss) in enumerate(LOSSES.items())}
_link = switch(link.forward for link in _LINKS)
_loss_and_gradient = switch(loss.loss_and_gradient for loss in LOSSES.values())

_HEAD = np.dtype(
    [
        *((name, "i8") for name in ("loss", "link", "first", "target", "width")),
        *((option, "f8") for option in Head._fields[Head._fields.index("width") + 1 :]),
    ]
)


def outputs_of(heads: Sequence[Head]) -> list[slice]:
    ends = accumulate((head.width for head in heads), initial=0)
    return [slice(*pair) for pair in pairwise(ends)]


@lru_cache(64)  # Every epoch asks for them.
def head_records(heads: tuple[Head, ...]) -> np.ndarray:
    pairs = zip(heads, outputs_of(heads), strict=True)
    return np.array([(*_NUMBERS[head.loss], own.start, *head[1:]) for head, own in pairs], _HEAD)


@expanded
def apply_links(heads: np.ndarray, logits: Matrix, spare: Row, predictions_out: Matrix) -> None:
    for head in heads:
        own = columns_of(logits, head.first, head.width)
        _link(head.link, (own, spare, columns_of(predictions_out, head.first, head.width)))


@expanded
def loss_and_gradient(
    heads: np.ndarray,
    predicted: Row,
    targets: Row,
    weights: Row,
    share: float,
    losses_out: Row,
    grad_logits_out: Row,
) -> None:
    """Add one row's weighted loss to each target's total, and write its gradient times `share`."""
    for head in heads:
        own, grad_own = at(predicted, head.first), at(grad_logits_out, head.first)
        target, weight = targets[head.target], weights[head.target]
        loss = _loss_and_gradient(head.loss, (head, own, target, weight, share, grad_own))
        losses_out[head.target] += weight * loss


@kernel
def _add_losses(
    heads: np.ndarray,
    predictions: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    losses_out: np.ndarray,
    gradients_out: np.ndarray,
) -> None:
    for row in range(len(targets)):
        loss_and_gradient(
            heads,
            as_matrix(predictions)[row],
            as_matrix(targets)[row],
            as_matrix(weights)[row],
            1.0,
            as_matrix(losses_out)[row],
            as_matrix(gradients_out)[row],
        )


def _losses_and_gradients(
    heads: Sequence[Head], predictions: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    arrays = [
        np.require(array, predictions.dtype, ["C", "W"])
        for array in (predictions, targets, weights)
    ]
    results = np.zeros(targets.shape), np.empty_like(arrays[0])
    _add_losses(head_records(tuple(heads)), arrays[0], arrays[1], arrays[2], *results)
    return results


def row_losses(
    heads: Sequence[Head], predictions: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The weighted loss of each row and target, in float64.

    predictions : (n_rows, n_outputs); targets, weights : (n_rows, n_targets)
    """
    return _losses_and_gradients(heads, predictions, targets, weights)[0]


def row_gradients(
    heads: Sequence[Head], predictions: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """That of each row's weighted loss, with respect to its logits."""
    return _losses_and_gradients(heads, predictions, targets, weights)[1]
