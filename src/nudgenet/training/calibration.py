"""From an ensemble to a model: probabilities, intervals and scores, all from held-out rows."""

from nudgenet.data.dataset import Dataset
from nudgenet.model.model import Model
from nudgenet.model.summary import Summary, Validation
from nudgenet.targets import output_slices
from nudgenet.training.ensemble import Ensemble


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
        predicted = target.decode(target.calibrate(outputs))
        validation[target.name] = Validation(
            len(predicted),
            target.score(predicted, *answers),
            target.score(target.guesses(len(predicted)), *answers),
            target.beats_guessing(predicted, *answers),
        )
    history, by_time = tuple(ensemble.history), "time" in dataset.keys
    summary = Summary(n_rows, dataset.schema.left_out, validation, history, by_time)
    return Model(dataset.encoder, targets, ensemble.nets, ensemble.shares, summary)
