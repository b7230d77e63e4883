"""Training a saved model further, on new rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from nudgenet.data.assembly import assemble, cells_of, with_split_keys
from nudgenet.data.controls import roles_in
from nudgenet.data.dataset import Dataset, Schema
from nudgenet.data.folds import Fold
from nudgenet.data.hashing import fit_hasher
from nudgenet.data.patterns.levels import with_later_rows
from nudgenet.data.preparation import (
    count_unlabelled,
    drop_mistyped,
    labelled_rows,
    read_actual,
    warn_of_unlabelled,
)
from nudgenet.data.roles import role_formats, row_weights, with_table_names
from nudgenet.engine import Inputs, Net, predict_together
from nudgenet.errors import NudgeError
from nudgenet.features.encoder import Encoder
from nudgenet.features.extrapolation import DISTANCE, TREND
from nudgenet.features.scales import scaled
from nudgenet.io.tables import Table
from nudgenet.model.model import Model, load
from nudgenet.settings import PLAIN_LOSS, Settings
from nudgenet.targets import Target, by_target, output_slices
from nudgenet.training.calibration import calibrate
from nudgenet.training.direct import rebased, with_level
from nudgenet.training.ensemble import Ensemble, finished_net
from nudgenet.training.job import Job
from nudgenet.training.levels import set_levels
from nudgenet.training.member import Member
from nudgenet.training.recipe import Recipe
from nudgenet.training.selection import HeldOut, choose_epoch
from nudgenet.training.spreads import denormalize_spreads, normalized_average

_GENTLENESS = 0.15  # On the learning rate, so that what the networks know is not shaken loose.
_EAGERNESS = 10.0  # On the categories' rate, so that new ones move and the rest need not.
_CENTRING_ROWS = 2048
_REPEATED_ROWS = (
    "The held-out rows came from the table that this model was trained further on. Any of them "
    "that repeat the earlier model's training rows flatter these scores and the intervals. "
    "Scoring on a separate validation table avoids that."
)


def _controls(model: Model) -> dict[str, Any]:
    """The options `monotone` and `exposure`, as it was trained with them."""
    monotone = roles_in(model.encoder)
    exposure = next((name for name, role in monotone.items() if role == "exposure"), "")
    monotone.pop(exposure, None)
    return {"monotone": monotone or None, "exposure": exposure or None}


def _contradictions(model: Model, settings: Settings) -> Iterator[str]:
    shapes, kinds = [net.shape for net in model.members], settings.kinds or {}
    asked_and_fixed: list[tuple[str, Any, Any]] = [
        ("target", set(settings.target), {target.name for target in model.targets}),
        *((name, getattr(settings, name), own) for name, own in _controls(model).items()),
        ("members", settings.members, len(shapes)),
        *(("hidden", settings.hidden, shape.widths[:-1]) for shape in shapes),
        *(("activation", settings.activation, shape.activations[0]) for shape in shapes),
        *(("kinds", kinds.get(each.name), each.kind) for each in model.encoder.columns),
        *(("ignore", each.name in settings.ignore, False) for each in model.encoder.columns),
        *(
            (option, settings.for_target(option, target.name), value)
            for target in model.targets
            for option, value in target.options.items()
        ),
    ]
    return (option for option, asked, fixed in asked_and_fixed if asked and asked != fixed)


def starting_point(settings: Settings) -> tuple[Model, Settings]:
    """The model that `start_from` names, and the settings with its targets."""
    start = settings.start_from
    model = start if isinstance(start, Model) else load(start)
    for option in _contradictions(model, settings):
        raise NudgeError(
            f"{option} differs from that of the model in start_from, which fixes it. "
            f"Leave {option} out, or train a new model."
        )
    targets = [target.name for target in model.targets]
    return model, replace(settings, target=targets, **_controls(model))


def _refitted(target: Target, actual: np.ndarray, weights: np.ndarray) -> Target:
    if (known := ~np.isnan(actual)).sum() < 2:
        raise NudgeError(f"The target {target.name!r} needs at least 2 values to learn from.")
    return target.refit(actual[known], weights[known])


def prepare_further(model: Model, table: Table, settings: Settings) -> Dataset:
    """The new rows, read as the model reads them."""
    settings = with_table_names(table, settings.for_workers())
    formats = role_formats(table, settings)
    weights = row_weights(table, settings, formats)
    actual = read_actual(table, model.targets, weights)
    warn_of_unlabelled(count_unlabelled(actual, weights), model.targets)
    cells = model.encoder.read(table)
    drop_mistyped(model.targets, cells, settings, actual)
    targets = [
        _refitted(*pair, weights).with_costs(settings.costs)
        for pair in zip(model.targets, actual.T, strict=True)
    ]
    rows = labelled_rows(actual)
    cells = cells_of(cells, rows)
    encoder = with_later_rows(model.encoder.extended(cells, model.summary.n_rows), cells)
    inputs = encoder.encode_cells(cells, len(rows), settings.threads)
    hasher = fit_hasher(encoder, inputs, actual[rows, 0], settings.seed)
    schema = Schema(settings, encoder, targets, model.summary.left_out, formats, None, hasher)
    return with_split_keys(assemble(schema, inputs, actual, weights, rows), table)


def _grown_net(net: Net, old: Encoder, new: Encoder) -> Net:
    """It predicts as before: a new value starts as the unknown one did, and a new term at zero."""
    table = net.embeddings
    pieces, moves = [], []
    for column, before, after in zip(old.columns, old.indices, new.indices, strict=True):
        own = table[before.codes.start : before.codes.stop]
        unknown = column.unknown_code
        start = np.zeros(table.shape[1]) if unknown is None else own[unknown]
        pieces += [own, np.tile(start, (len(after.codes) - len(own), 1))]
        moves += [after.codes.start - before.codes.start] * len(before.slots)
    return net.with_embeddings(np.vstack(pieces), moves)


def _centred(net: Net, targets: list[Target], fold: Fold) -> Net:
    """A change of level is made at once, since gentle steps could take long to cover it."""
    net, (examples, rows) = net.copy(), fold.training[0]
    rows = rows[:: 1 + len(rows) // _CENTRING_ROWS]
    outputs = net.predict(examples.inputs, rows)
    for index, (target, own) in enumerate(zip(targets, output_slices(targets), strict=True)):
        errors = examples.targets[rows, index] - outputs[:, own.start]
        errors = errors[examples.weights[rows, index] > 0]
        if (level := target.options.get("quantile")) and len(errors):
            net.layers[-1].bias[own.start] += np.quantile(errors, level)
        elif PLAIN_LOSS.accepts(target.options.get("loss")) and len(errors):
            lower, median, upper = np.quantile(errors, [0.25, 0.5, 0.75])
            net.layers[-1].bias[own.start] += median if lower * upper > 0 else 0
    denormalize_spreads(net, targets, examples.take(rows))
    return net


def _recipe_for(net: Net, usual: Recipe, settings: Settings) -> Recipe:
    return replace(
        usual,
        hidden=net.shape.widths[:-1],
        code_rate=usual.code_rate * _EAGERNESS,
        learning_rate=settings.learning_rate or _GENTLENESS * usual.learning_rate,
    )


def _as_before(dataset: Dataset, old: Encoder) -> Inputs:
    """Its inputs, with the ranges and the last time of the old encoder."""
    new, inputs = dataset.encoder, dataset.examples.inputs
    numbers, first = inputs.numbers.copy(), old.scaler.n_numbers
    if old.scales:
        ends = scaled(old.scales, np.array([scale.ends for scale in old.scales]).T)
        numbers[:, : len(old.scales)] = numbers[:, : len(old.scales)].clip(*ends)
    if (before := old.extrapolation.trend) and (after := new.extrapolation.trend):
        own = before.numbers(
            after.times_of(numbers[:, first + TREND], numbers[:, first + DISTANCE])
        )
        numbers[:, first : first + len(own)] = np.column_stack(own)
    return structs.replace(new, extrapolation=old.extrapolation).extra.regroup(
        inputs._replace(numbers=numbers)
    )


def _with_scores_before(further: Model, before: np.ndarray, held_out: Dataset, old: Model) -> Model:
    """`before` is what the old model's networks predict for the held-out rows."""
    validation = dict(further.summary.validation)
    for index, (target, outputs) in enumerate(by_target(old.targets, before)):
        if own := validation.get(target.name):
            answers = held_out.actual[:, index], held_out.examples.weights[:, index]
            scores = target.score(target.decode(target.calibrate(outputs)), *answers)
            validation[target.name] = structs.replace(own, before=scores)
    return replace(further, summary=structs.replace(further.summary, validation=validation))


def train_further(model: Model, job: Job, settings: Settings) -> Model:
    """Held-out rows find how long to train, and then the networks start again on every row."""
    plan, splits, runner, _ = job
    dataset, fold, whole = splits.dataset, splits.fold(0), splits.whole()
    nets = [_grown_net(net, model.encoder, dataset.encoder) for net in model.members]
    rows, shares = fold.held_out.rows, list(model.shares)

    def fit(fold: Fold, recipes: Sequence[Recipe], is_optional: bool) -> list[Member]:
        members = [
            Member(
                recipe,
                dataset.schema,
                fold.n_training_rows,
                (settings.seed, 2, index),
                start=_centred(rebased(net, model.encoder, dataset.encoder), dataset.targets, fold),
            )
            for index, (net, recipe) in enumerate(zip(nets, recipes, strict=True))
        ]
        return runner.run(members, [fold] * len(nets), 0.5, is_optional)

    recipes = [_recipe_for(net, plan.single, settings) for net in nets]
    members = scored = fit(fold, recipes, False)
    scoring = HeldOut([fold], dataset)
    epochs = [choose_epoch([each], scoring) for each in scored]
    if fold.n_training_rows < whole.n_training_rows:
        refits = fit(whole, list(map(plan.refit_recipe, recipes, epochs)), True)
        members = [new if new.is_finished else old for new, old in zip(refits, scored, strict=True)]
    examples = whole.training[0].examples
    finished = [finished_net(each, dataset) for each in members]
    outputs = normalized_average([each.best_outputs for each in scored], shares, dataset.targets)
    set_levels(finished, shares, splits, rows, outputs)
    ensemble = Ensemble(
        [with_level(net, dataset.schema, examples) for net in finished],
        shares,
        [each.stopping.history for each in scored],
        rows,
        outputs,
        pairs=model.summary.pairs,
    )
    further = calibrate(ensemble, dataset, model.summary.n_rows + splits.n_rows)
    further = replace(further, summary=structs.replace(further.summary, time=model.summary.time))
    held_out = dataset.take(rows)
    before = predict_together(nets, shares, _as_before(held_out, model.encoder))
    further = _with_scores_before(further, before, held_out, model)
    if settings.validation_table is not None or not len(rows):
        return further
    # A model file holds no trace of its rows, so nothing can tell which of these it has seen.
    return replace(further, summary=structs.replace(further.summary, caveats=(_REPEATED_ROWS,)))
