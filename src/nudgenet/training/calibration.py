"""From an ensemble to a model: probabilities, intervals and scores, all from held-out rows."""

import numpy as np

from nudgenet.data.dataset import Dataset
from nudgenet.model.model import Model
from nudgenet.model.summary import Summary, Validation
from nudgenet.targets import Target, output_slices
from nudgenet.training.ensemble import Ensemble


def validation_of(
    target: Target, outputs: np.ndarray, actual: np.ndarray, weights: np.ndarray
) -> Validation:
    """From the calibrated outputs of rows whose values are known."""
    predicted = target.decode(outputs)
    return Validation(
        len(predicted),
        target.score(predicted, actual, weights),
        target.score(target.guesses(len(predicted)), actual, weights),
        target.beats_guessing(predicted, actual, weights),
    )


def calibrate(ensemble: Ensemble, dataset: Dataset, n_rows: int) -> Model:
    """`n_rows` is how many the ensemble learned from."""
    targets, validation, rows = list(dataset.targets), {}, ensemble.held_out_rows
    for index, (target, own) in enumerate(zip(targets, output_slices(targets), strict=True)):
        weights = dataset.examples.weights[rows, index]
        if not (known := weights > 0).any():
            continue
        outputs = ensemble.held_out_outputs[known, own]
        answers = dataset.actual[rows[known], index], weights[known]
        targets[index] = target = target.fit_calibration(outputs, *answers)
        validation[target.name] = validation_of(target, target.calibrate(outputs), *answers)
    history, by_time = tuple(ensemble.history), "time" in dataset.keys
    summary = Summary(
        n_rows, dataset.schema.left_out, validation, history, by_time, pairs=ensemble.pairs
    )
    return Model(dataset.encoder, targets, ensemble.nets, ensemble.shares, summary)
