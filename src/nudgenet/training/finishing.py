"""From an ensemble to the model that ships: calibrated, and ready for rows unlike its own."""

from dataclasses import replace

from msgspec import structs

from nudgenet.data.folds import Splits
from nudgenet.engine import predict_together
from nudgenet.model.model import Model
from nudgenet.runtime.runner import Runner
from nudgenet.training.averages import with_average_predictions
from nudgenet.training.backtest import run_backtest
from nudgenet.training.calibration import calibrate
from nudgenet.training.direct import with_doubts, with_outlooks
from nudgenet.training.doubts import measure_doubts
from nudgenet.training.ensemble import Ensemble
from nudgenet.training.plan import Plan


def finish(ensemble: Ensemble, plan: Plan, splits: Splits, runner: Runner) -> Model:
    model, schema = calibrate(ensemble, splits.dataset, splits.n_rows), splits.dataset.schema
    nets, summary, targets = list(model.members), model.summary, list(model.targets)
    encoder = measure_doubts(nets[model.shares.index(max(model.shares))], schema, targets)
    if trend := encoder.extrapolation.trend:
        recipes = plan.backtest_recipes(ensemble.recipes)
        outlooks, later = run_backtest(
            schema, targets, recipes, ensemble.choice, runner, plan.backtest_part
        )
        examples = splits.whole().training[0].examples
        nets = [with_outlooks(net, schema, outlooks, examples) for net in nets]
        summary = structs.replace(summary, time=encoder.columns[trend.column].name, later=later)
    elif summary.by_time:  # The time is no input, and the held-out rows were the latest.
        summary = structs.replace(summary, later=summary.validation)
    if encoder.extrapolation.has_doubts:
        nets = [with_doubts(net, schema) for net in nets]
    if (
        trend
        and len(rows := ensemble.held_out_rows)
        and splits.fold(0).n_training_rows == splits.n_rows
    ):
        # No network saw the validation table, which may be later, so it can score what ships.
        outputs = predict_together(nets, model.shares, splits.dataset.examples.inputs, rows)
        model = calibrate(
            replace(ensemble, held_out_outputs=outputs), splits.dataset, splits.n_rows
        )
        summary = structs.replace(summary, validation=model.summary.validation)
    model = replace(model, encoder=encoder, members=nets, summary=summary)
    return with_average_predictions(model, splits)
