"""Training a saved model further, on new rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from nudgenet.data.dataset import (
    Dataset,
    assemble,
    known_actuals,
    row_weights,
    taught_rows,
    with_table_names,
)
from nudgenet.data.splits import Fold, Splits
from nudgenet.engine import Net, predict_together
from nudgenet.errors import NudgeError, warn
from nudgenet.features.columns import GAP, MAX_TERMS, OTHER, CategoryColumn, Column, TextColumn
from nudgenet.features.encoder import Encoder
from nudgenet.io.tables import Table
from nudgenet.model.file import load
from nudgenet.model.model import Model
from nudgenet.parsing.cells import Cells
from nudgenet.runtime.runner import Runner
from nudgenet.settings import Settings
from nudgenet.targets.kinds import ClassTarget, NumberTarget, Target, output_slices
from nudgenet.targets.metrics import score
from nudgenet.training.calibration import finish
from nudgenet.training.ensemble import Ensemble, finished_nets, levelled
from nudgenet.training.member import Member
from nudgenet.training.plan import Plan
from nudgenet.training.recipe import Recipe

_GENTLENESS = 0.15  # On the learning rate, so that what the networks know is not shaken loose.
_EAGERNESS = 10.0  # On the categories' rate, so that new ones move and the rest need not.
_MISSED_ROWS, _MISSED_SHARE = 10, 0.1
_CENTRING_ROWS = 2048


def _contradictions(model: Model, settings: Settings) -> Iterator[str]:
    columns: list[Any] = [*model.encoder.columns, *model.targets]
    shapes, kinds = [net.shape for net in model.members], settings.kinds or {}
    asked_and_fixed: list[tuple[str, Any, Any]] = [
        ("target", set(settings.target), {target.name for target in model.targets}),
        ("members", settings.members, len(shapes)),
        *(("hidden", settings.hidden, shape.widths[:-1]) for shape in shapes),
        *(("activation", settings.activation, shape.activations[0]) for shape in shapes),
        *(("kinds", kinds.get(each.name), each.kind) for each in columns),
        *(("ignore", each.name in settings.ignore, False) for each in model.encoder.columns),
        *(
            (option, settings.for_target(option, each.name), getattr(each, option))
            for each in model.targets
            for option in ("loss", "delta")
            if isinstance(each, NumberTarget)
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
    return model, replace(settings, target=[target.name for target in model.targets])


def _warn_of_absentees(old: CategoryColumn, new: CategoryColumn) -> None:
    """Of values that a fair sample of the old rows would surely hold, and the new rows do not."""
    before = np.array(old.counts)
    added = np.array(new.counts[: len(before)]) - before
    expected = before / before.sum() * (sum(new.counts) - before.sum())
    missed = (before * (added == 0) * (expected >= _MISSED_ROWS))[GAP + 1 :]
    if missed.sum() > _MISSED_SHARE * before.sum():
        warn(
            f"The new rows lack values of {old.name!r} that {missed.sum() / before.sum():.0%} of "
            f"the old rows had, such as {old.values[missed.argmax()]!r}. The model may get worse "
            "at those. To prevent that, include some old rows."
        )


def _grown_column(column: Column, cells: Cells) -> Column:
    """With the new rows' recurring values or terms after its own."""
    if isinstance(column, CategoryColumn):
        seen = CategoryColumn.fit(column.name, cells, column.format)
        counts, values = list(column.counts), list(column.values)
        counts[OTHER] += seen.counts[OTHER]
        counts[GAP] += seen.counts[GAP]
        for value, count in zip(seen.values, seen.counts[GAP + 1 :], strict=True):
            if (row := column.row_of(value)) == OTHER:
                values.append(value)
                counts.append(count)
            else:
                counts[row] += count
        grown = structs.replace(column, values=tuple(values), counts=tuple(counts))
        _warn_of_absentees(column, grown)
        return grown
    if isinstance(column, TextColumn):
        text = TextColumn.fit(column.name, cells, column.format)
        shares = dict(zip(column.terms, column.shares, strict=True))
        if text.separator == column.separator:
            shares |= dict(zip(text.terms, text.shares, strict=True))
        terms = tuple(shares)[:MAX_TERMS]
        return structs.replace(column, terms=terms, shares=tuple(shares.values())[:MAX_TERMS])
    return column


def _updated(target: Target, actual: np.ndarray, weights: np.ndarray) -> Target:
    """The same scale and classes, with the new rows' average."""
    weights, actual = weights[~np.isnan(actual)], actual[~np.isnan(actual)]
    if len(actual) < 2:
        raise NudgeError(f"The target {target.name!r} needs at least 2 values to learn from.")
    if isinstance(target, ClassTarget):
        seen = np.bincount(actual.astype(int), weights / weights.mean(), len(target.classes))
        totals = np.add(seen, target.shares)  # A class that these rows lack stays possible.
        return structs.replace(target, shares=tuple((totals / totals.sum()).tolist()))
    target = structs.replace(target, average=float(np.average(actual, weights=weights)))
    if isinstance(target, NumberTarget):
        never_negative = target.never_negative and bool(actual.min() >= 0)
        is_in_reach = never_negative or target.loss != "poisson"
        target = structs.replace(
            target, never_negative=never_negative, error_ratios=(), n_calibration_rows=0
        )
    else:
        is_in_reach = bool(actual.min() >= 0 and actual.max() <= 1)
    if not is_in_reach:
        raise NudgeError(
            f"{target.name!r} now runs from {actual.min():g} to {actual.max():g}, which the model "
            "in start_from cannot predict. Train a new model."
        )
    return target


def prepare_further(model: Model, table: Table, settings: Settings) -> Dataset:
    """The new rows, read as the model reads them."""
    settings = with_table_names(table, settings)
    weights = row_weights(table, settings.weight)
    actual = known_actuals(table, model.targets, weights)
    targets = [_updated(*pair, weights) for pair in zip(model.targets, actual.T, strict=True)]
    taught = taught_rows(targets, actual, weights, settings)
    cells = [own[taught] for own in model.encoder.read(table)]
    encoder = Encoder(
        tuple(map(_grown_column, model.encoder.columns, cells)), model.encoder.imputer
    )
    inputs = encoder.encode_cells(cells, len(taught), settings.threads)
    return assemble(
        table, settings, encoder, targets, model.summary.left_out, inputs, actual, weights, taught
    )


def _grown_net(net: Net, old: Encoder, new: Encoder) -> Net:
    """It predicts as before: a new value starts as the unknown one did, and a new term at zero."""
    (table, bias), *later = net.layers
    pieces = []
    for column, before, after in zip(old.columns, old.places, new.places, strict=True):
        own = table[before.codes.start : before.codes.stop]
        start = own[OTHER] if isinstance(column, CategoryColumn) else np.zeros_like(bias)
        pieces += [own, np.tile(start, (len(after.codes) - len(own), 1))]
    layers = [(np.vstack([*pieces, table[old.n_codes :]]), bias), *later]
    return Net.from_layers(replace(net.shape, n_codes=new.n_codes), layers)


def _centred(net: Net, targets: list[Target], fold: Fold) -> Net:
    """A change of level is made at once, since gentle steps could take long to cover it."""
    net, (examples, rows) = net.copy(), fold.training[0]
    rows = rows[:: 1 + len(rows) // _CENTRING_ROWS]
    outputs = net.predict(examples.inputs, rows)
    for index, (target, own) in enumerate(zip(targets, output_slices(targets), strict=True)):
        errors = examples.targets[rows, index] - outputs[:, own.start]
        errors = errors[examples.weights[rows, index] > 0]
        if isinstance(target, NumberTarget) and target.loss != "poisson" and len(errors):
            lower, median, upper = np.quantile(errors, [0.25, 0.5, 0.75])
            net.layers[-1].bias[own.start] += median if lower * upper > 0 else 0
    return net


def _recipe_for(net: Net, usual: Recipe, settings: Settings) -> Recipe:
    return replace(
        usual,
        hidden=net.shape.widths[:-1],
        code_rate=usual.code_rate * _EAGERNESS,
        learning_rate=settings.learning_rate or _GENTLENESS * usual.learning_rate,
    )


def train_further(
    model: Model, dataset: Dataset, plan: Plan, splits: Splits, settings: Settings, runner: Runner
) -> Model:
    """Held-out rows find how long to train, and then the networks start again on every row."""
    targets, fold, whole = dataset.targets, splits.fold(0), splits.whole()
    nets = [_grown_net(net, model.encoder, dataset.encoder) for net in model.members]
    held_out, shares = fold.held_out.rows, list(model.shares)

    def starter(index: int, fold: Fold, last_epoch: int | None = None) -> Member:
        recipe = _recipe_for(nets[index], plan.recipes[0], settings)
        seed, start = (settings.seed, 2, index), _centred(nets[index], targets, fold)
        n_rows = fold.n_training_rows
        return Member(recipe, dataset.encoder, targets, n_rows, seed, last_epoch, start=start)

    folds = [fold] * len(nets)
    judged = runner.run([starter(index, fold) for index in range(len(nets))], folds, 0.5)
    members = judged
    if len(held_out):
        starters = [starter(index, whole, each.best_epoch) for index, each in enumerate(judged)]
        again = runner.run(starters, [whole] * len(nets), 0.5, is_optional=True)
        members = [new if new.is_finished else old for new, old in zip(again, judged, strict=True)]

    outputs = [each.best.predict(dataset.examples.inputs, held_out) for each in judged]
    ensemble = Ensemble(
        finished_nets(members, dataset),
        shares,
        [each.history for each in judged],
        held_out,
        levelled(outputs, shares, dataset),
    )
    further = finish(dataset, ensemble, model.summary.n_rows + splits.n_rows)

    before, validation = predict_together(nets, shares, dataset.examples.inputs, held_out), {}
    for index, (target, own) in enumerate(zip(model.targets, output_slices(targets), strict=True)):
        if target.name in further.summary.validation:
            answers = dataset.actual[held_out, index], dataset.examples.weights[held_out, index]
            scores = score(target, target.predicted(before[:, own]), *answers)
            validation[target.name] = structs.replace(
                further.summary.validation[target.name], before=scores
            )
    summary = structs.replace(further.summary, validation=validation)
    return Model(further.encoder, further.targets, further.members, further.shares, summary)
