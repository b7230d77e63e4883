"""How training went: the loss after each epoch, and whether the networks overfitted."""

from collections.abc import Sequence

import numpy as np

from nudgenet.insight.report.charts import Axis, Plot
from nudgenet.model.summary import History

_RISE = 1.1  # How far above its lowest a validation loss must end, to count as having risen.
_GAP = 2.0


def loss_curves(histories: Sequence[History]) -> Plot:
    """The first epochs' large losses run off the top, so that the rest can be told apart."""
    curves = [curve for own in histories for curve in (own.training, own.validation) if curve]
    later = np.concatenate([curve[len(curve) // 10 :] for curve in curves])
    epochs = Axis([0, max(map(len, curves))], "epoch")
    plot = Plot("Loss by epoch", epochs, Axis([0, 1.15 * later.max()], "loss"))
    for own in histories:
        for style, curve in (("first thin", own.training), ("second thin", own.validation)):
            plot.add("line", style, range(1, len(curve) + 1), curve)
    kept = [
        (own.best_epoch, (own.validation or own.training)[own.best_epoch - 1]) for own in histories
    ]
    return plot.add("dots", "kept", *zip(*kept, strict=True))


def overfitting(histories: Sequence[History]) -> str:
    checked = [own for own in histories if own.validation]
    if not checked:
        return "No network held rows out, so overfitting cannot be seen here."
    risen = [own for own in checked if own.validation[-1] > _RISE * min(own.validation)]
    if risen:
        turn = int(np.median([np.argmin(own.validation) + 1 for own in risen]))
        return (
            f"Overfitting set in near epoch {turn}, in {len(risen)} of the {len(checked)} trial "
            "networks: from there they learned their own rows by heart, and did worse on others. "
            "The model's networks stop where the trials did best. More rows would help most."
        )
    held_out = np.mean([own.validation[own.best_epoch - 1] for own in checked])
    trained = np.mean([own.training[own.best_epoch - 1] for own in checked])
    if held_out > _GAP * trained:
        return (
            "Some overfitting: the loss on held-out rows did not turn upwards, but it is more than "
            "twice the loss on training rows. More rows would narrow the gap."
        )
    return (
        "No sign of overfitting: the loss on held-out rows did not turn upwards, and it stayed "
        "within reach of the loss on training rows."
    )
