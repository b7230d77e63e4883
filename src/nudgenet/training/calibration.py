"""From trained members to a model: calibration, intervals and honest scores, from held-out rows."""

import numpy as np
from msgspec.structs import replace

from nudgenet.data.dataset import Dataset
from nudgenet.model.model import Model
from nudgenet.model.summary import Summary
from nudgenet.targets.kinds import ClassTarget, NumberTarget, output_slices
from nudgenet.targets.metrics import validate
from nudgenet.training.ensemble import Ensemble

_N_RATIOS = 1001


def _sharpened(probabilities: np.ndarray, power: float) -> np.ndarray:
    """What multiplying the outputs by `power` would do to their probabilities."""
    raised = np.maximum(probabilities, 1e-12) ** power
    return raised / raised.sum(axis=1, keepdims=True)


def _best_power(probabilities: np.ndarray, actual: np.ndarray, weights: np.ndarray) -> float:
    """Temperature scaling, by Newton's method, pulled towards 1 when the rows are few."""
    logs = np.log(np.maximum(probabilities, 1e-12))
    of_actual, power, pull = logs[np.arange(len(logs)), actual.astype(int)], 1.0, 10.0
    for _ in range(4):
        current = _sharpened(probabilities, power)
        mean = (current * logs).sum(axis=1)
        slope = weights @ (mean - of_actual) + pull * (power - 1)
        curvature = weights @ ((current * logs**2).sum(axis=1) - mean**2) + pull
        power = float(np.clip(power - slope / curvature, max(power / 2, 0.2), 3))
    return power


def _with_error_ratios(
    target: NumberTarget, outputs: np.ndarray, actual: np.ndarray, weights: np.ndarray
) -> NumberTarget:
    ratios = np.abs(target.predicted(outputs) - actual) / target.spread(outputs)
    order = np.argsort(ratios)
    below = np.cumsum(weights[order], dtype=np.float64) - weights[order]
    levels = np.linspace(0, below[-1], min(_N_RATIOS, len(ratios)))
    quantiles = np.interp(levels, below, ratios[order])
    return replace(target, error_ratios=tuple(quantiles.tolist()), n_calibration_rows=len(ratios))


def finish(dataset: Dataset, ensemble: Ensemble, n_rows: int) -> Model:
    """Calibration is folded into the members' last layers, so prediction needs no step for it."""
    targets, validation = list(dataset.targets), {}
    for index, (target, own) in enumerate(zip(targets, output_slices(targets), strict=True)):
        weights = dataset.examples.weights[ensemble.held_out_rows, index]
        known = weights > 0
        if not known.any():
            continue
        outputs, weights = ensemble.held_out_outputs[known, own], weights[known]
        actual = dataset.actual[ensemble.held_out_rows[known], index]
        predicted = target.predicted(outputs)
        if isinstance(target, ClassTarget):
            power = _best_power(predicted, actual, weights)
            predicted = _sharpened(predicted, power)
            for net in ensemble.nets:
                net.layers[-1].weights[:, own] *= power
                net.layers[-1].bias[own] *= power
        elif isinstance(target, NumberTarget):
            targets[index] = _with_error_ratios(target, outputs, actual, weights)
        validation[target.name] = validate(target, predicted, actual, weights)
    summary = Summary(
        n_rows,
        dataset.left_out,
        validation,
        tuple(ensemble.history),
        by_time=dataset.times is not None,
    )
    return Model(dataset.encoder, targets, ensemble.nets, ensemble.shares, summary)
