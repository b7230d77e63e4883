"""How training went: the loss after each epoch, and whether the networks overfitted."""

from collections.abc import Iterable, Sequence

import numpy as np

from nudgenet.insight.report.charts import Axis, Plot
from nudgenet.model.summary import History

# The least that the chart shows: a validation loss that ends this many times its lowest, and
# this many times the training loss.
_RISE, _GAP = 1.03, 1.2
_TINY = 1e-12


def _trials(histories: Sequence[History]) -> list[History]:
    return [own for own in histories if own.validation]


def loss_curves(histories: Sequence[History]) -> Plot:
    """The first epochs' large losses run off the top, so that the rest can be told apart."""
    drawn = _trials(histories) or histories
    curves = [curve for own in drawn for curve in (own.training, own.validation) if curve]
    later = np.concatenate([curve[len(curve) // 10 :] for curve in curves])
    n_epochs = max(map(len, curves))
    epochs = Axis([0, n_epochs], "epoch", n_ticks=min(6, n_epochs + 1))
    plot = Plot("Loss by epoch", epochs, Axis([min(0, later.min()), 1.15 * later.max()], "loss"))
    for own in drawn:
        for style, curve in (("first thin", own.training), ("second thin", own.validation)):
            plot.add("line", style, range(1, len(curve) + 1), curve)
    kept = [(own.best_epoch, (own.validation or own.training)[own.best_epoch - 1]) for own in drawn]
    return plot.add("dots", "kept", *zip(*kept, strict=True))


def _span(values: Iterable[float], form: str) -> str:
    """`3 to 5`, or `3` if they all read the same."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(format(end, form) for end in (ordered[0], ordered[-1])))


def _rise(own: History) -> float:
    return own.validation[-1] / max(min(own.validation), _TINY)


def _gap(own: History) -> float:
    return own.validation[-1] / max(own.training[-1], _TINY)


def _among(some: Sequence[History], trials: Sequence[History]) -> str:
    if len(trials) == 1:
        return "the trial network"
    if len(some) == len(trials):
        return "every trial network"
    return f"{len(some)} of the {len(trials)} trial networks"


def _turn(risen: Sequence[History], trials: Sequence[History]) -> str:
    epochs = {own.best_epoch for own in risen}
    return (
        f"in {_among(risen, trials)}, the loss on held-out rows was lowest at "
        f"epoch{'s' * (len(epochs) > 1)} {_span(epochs, 'd')}, and ends "
        f"{_span((_rise(own) - 1 for own in risen), '.0%')} higher"
    )


def overfitting(histories: Sequence[History]) -> str:
    """Each claim is a figure that can be read off `loss_curves`, of the networks that show it."""
    if not (trials := _trials(histories)):
        return "No network held rows out, so overfitting cannot be seen here."
    risen = [own for own in trials if _rise(own) > _RISE]
    kept = "The model keeps to the best epochs, so what came after them does it no harm."
    if overfit := [own for own in risen if own.training[-1] < own.training[own.best_epoch - 1]]:
        return f"Overfitting: {_turn(overfit, trials)}, while that on training rows fell. {kept}"
    if risen:
        return f"Unsteady training: {_turn(risen, trials)}, with no gain on training rows. {kept}"
    if apart := [own for own in trials if _gap(own) > _GAP]:
        return (
            f"Some overfitting: in {_among(apart, trials)}, the loss on held-out rows ends at or "
            f"near its lowest, but at {_span(map(_gap, apart), ',.1f')} times the loss on training "
            "rows. More rows would narrow the gap."
        )
    return (
        "No sign of overfitting: the loss on held-out rows ends at or near its lowest, and no more "
        f"than {_GAP - 1:.0%} above the loss on training rows."
    )
