"""From a table to a dataset: with a schema fitted to it, or with one that exists."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nudgenet.data.assembly import assemble, cells_of, with_split_keys
from nudgenet.data.controls import asked_roles, check_role_columns, check_targets, with_roles
from nudgenet.data.dataset import Dataset, Schema
from nudgenet.data.hashing import fit_hasher
from nudgenet.data.leakage import warn_of_leakage
from nudgenet.data.outliers import mistyped_rows
from nudgenet.data.patterns.survey import Patterns, find_patterns
from nudgenet.data.roles import role_formats, row_weights, with_table_names
from nudgenet.data.time_split import detrended_as, split_by_time
from nudgenet.errors import NudgeError, warn
from nudgenet.features.encoder import Encoder
from nudgenet.features.inference import CONSTANT, fit_encoder, log_left_out
from nudgenet.features.time_column import time_column, without_stray_times
from nudgenet.io.columns import read_as
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Cells, as_categorical
from nudgenet.phrasing import count_of
from nudgenet.settings import Settings
from nudgenet.targets import Target, fit_target

ENCODER_SAMPLE = 1_000_000
_SMALL_SAMPLE = 1000  # Enough to see how columns move together.


def read_actual(table: Table, targets: Sequence[Target], weights: np.ndarray) -> np.ndarray:
    """Every row's values, for targets that were fitted on other rows."""
    columns = []
    for target in targets:
        cells = read_as(table, target.name, target.form, target.format)
        actual = np.where(weights > 0, target.actual(cells), np.nan)
        if (new := np.flatnonzero(np.isnan(target.learnable(actual)) & ~np.isnan(actual))).size:
            labels = as_categorical(cells)
            raise NudgeError(
                f"{target.name!r} is {labels.values[labels.codes[new[0]]]!r} in row "
                f"{new[0] + 1:,}, which is none of the model's {len(target.labels):,} classes.",
                "Leave such rows out, or train a new model on rows of every class.",
                column=target.name,
                counts_rows=True,
            )
        columns.append(actual)
    return np.column_stack(columns)


def warn_of_unlabelled(n_rows: int, targets: Sequence[Target]) -> None:
    if n_rows:
        either = " or ".join(repr(target.name) for target in targets)
        rows = count_of(n_rows, "row")
        warn(
            f"Left out {rows} with no usable value for {either}.",
            cause="unlabelled",
            counts_rows=True,
        )


def labelled_rows(actual: np.ndarray) -> np.ndarray:
    return np.flatnonzero(~np.isnan(actual).all(axis=1))


def count_unlabelled(actual: np.ndarray, weights: np.ndarray) -> int:
    """Of the rows that have a weight."""
    return int(np.count_nonzero(weights)) - len(labelled_rows(actual))


def drop_mistyped(
    targets: Sequence[Target], cells: Sequence[Cells], settings: Settings, actual_out: np.ndarray
) -> list[int]:
    """Make such values unknown. Returns the indices of the targets that had any."""
    changed = []
    for index, (target, own) in enumerate(zip(targets, actual_out.T, strict=True)):
        if len(rows := mistyped_rows(target, own, cells, settings)):
            own[rows] = np.nan
            changed.append(index)
    return changed


def encode_like(schema: Schema, table: Table) -> tuple[Dataset, int]:
    """More rows, encoded as the first were. Also returns how many had no target."""
    weights = row_weights(table, schema.settings, schema.formats)
    actual = read_actual(table, schema.targets, weights)
    cells, n_unlabelled = schema.encoder.read(table), count_unlabelled(actual, weights)
    drop_mistyped(schema.targets, cells, schema.settings, actual)
    rows = labelled_rows(actual)
    inputs = schema.encoder.encode_cells(cells_of(cells, rows), len(rows), schema.settings.threads)
    return with_split_keys(assemble(schema, inputs, actual, weights, rows), table), n_unlabelled


def encode_validation(schema: Schema, table: Table) -> Dataset:
    """A table to score on. It needs no groups or times, and its weights are optional."""
    weight = schema.settings.weight if table.names_like(schema.settings.weight or "") else None
    settings = replace(schema.settings, weight=weight, group=None, time=None)
    means = schema.mean_weights if weight == schema.settings.weight else None
    dataset, n_unlabelled = encode_like(
        replace(schema, settings=settings, mean_weights=means), table
    )
    warn_of_unlabelled(n_unlabelled, schema.targets)
    return dataset


def _fit_inputs(
    table: Table, settings: Settings, sample: np.ndarray | slice
) -> tuple[Encoder, list[Cells], dict[str, str]]:
    roles, left_out = asked_roles(settings), {}
    kinds = {**(settings.kinds or {}), **dict.fromkeys(roles, "number")}
    if settings.weight and settings.weight not in kinds:
        left_out[settings.weight] = "it weights the rows"
    if settings.group and settings.group not in kinds:
        left_out[settings.group] = "it groups the rows, and new groups would be unknown"
    left_out |= dict.fromkeys(settings.ignore, "you asked to ignore it")
    left_out = {name: why for name, why in left_out.items() if name not in settings.target}
    for name, why in left_out.items():
        log_left_out(name, why)
    names = [name for name in table.names if name not in left_out and name not in settings.target]
    encoder, cells, useless = fit_encoder(table, names, kinds, sample)
    if not encoder.columns and all(why == CONSTANT for why in useless.values()):
        # Rows that are all alike still have a right answer: the average.
        encoder, cells, useless = fit_encoder(
            table, names, dict.fromkeys(names, "category"), sample
        )
    left_out |= useless
    if not encoder.columns:
        reasons = "".join(f" {name!r}: {why}." for name, why in list(left_out.items())[:5])
        remedy = "To use a column anyway, set its kind." if useless else ""
        raise NudgeError(f"No column is left to predict from.{reasons}", remedy)
    return with_roles(encoder, roles), cells, left_out


def _with_sound_times(
    encoder: Encoder, cells: list[Cells], time: int, rows: np.ndarray
) -> tuple[Encoder, list[Cells]]:
    columns, column = list(encoder.columns), encoder.columns[time]
    if (times := without_stray_times(column, np.asarray(cells[time]), rows)) is cells[time]:
        return encoder, cells
    columns[time] = type(column).fit(column.name, times, column.format)
    return Encoder(tuple(columns)), [*cells[:time], times, *cells[time + 1 :]]


def prepare(table: Table, settings: Settings, extrapolates: bool = True) -> Dataset:
    """Fit the targets and the encoder to a table, and encode it."""
    settings = with_table_names(table, settings.for_workers())
    check_role_columns(table, settings)
    formats = role_formats(table, settings)
    weights = row_weights(table, settings, formats)
    if settings.exposure and not (settings.weight or weights.any()):
        raise NudgeError(f"No row has an exposure above zero in {settings.exposure!r}.")
    if settings.weight and not weights.any():
        raise NudgeError(f"Every weight in {settings.weight!r} is zero, so no row counts.")
    fitted = [fit_target(table, name, weights, settings) for name in settings.target]
    targets = [target for target, _ in fitted]
    actual = np.column_stack([values for _, values in fitted])
    warn_of_unlabelled(count_unlabelled(actual, weights), targets)
    check_targets(targets, settings)

    rows, rng = labelled_rows(actual), np.random.default_rng(settings.seed)
    sample: np.ndarray | slice = slice(None) if len(rows) == table.n_rows else rows
    if len(rows) > ENCODER_SAMPLE:
        sample = np.sort(rng.choice(rows, ENCODER_SAMPLE, False))
    encoder, cells, left_out = _fit_inputs(table, settings, sample)
    if len(rows) > ENCODER_SAMPLE:
        encoder = encoder.widened(cells_of(cells, rows))
    for index in drop_mistyped(targets, cells, settings, actual):
        own_weights = weights * ~np.isnan(actual[:, index])
        targets[index] = fit_target(table, targets[index].name, own_weights, settings)[0]

    rows = labelled_rows(actual)
    cells, n_rows = cells_of(cells, rows), len(rows)
    few = rng.choice(n_rows, min(n_rows, _SMALL_SAMPLE), replace=False)
    patterns = [Patterns() for _ in targets]
    if extrapolates:
        if (time := time_column(encoder.columns, cells, settings.time)) is not None:
            encoder, cells = _with_sound_times(encoder, cells, time, rows)
        encoder, targets, patterns = find_patterns(
            encoder, cells, targets, actual[rows], time, settings.seed, settings
        )
    few_cells = [own[few] for own in cells]
    encoder = encoder.with_imputer(few_cells)
    inputs = encoder.encode_cells(cells, n_rows, settings.threads)
    warn_of_leakage(encoder, inputs.take(few), targets, actual[rows[few]])
    hasher = fit_hasher(encoder, inputs, actual[rows, 0], settings.seed)
    schema = Schema(settings, encoder, targets, left_out, formats, None, hasher, patterns)
    backtest = split_by_time(schema, cells, actual[rows], weights[rows])
    if backtest and settings.time:
        patterns = detrended_as(backtest.earlier.schema, schema)
    schema = replace(schema, patterns=patterns, sample=few_cells, backtest=backtest)
    return with_split_keys(assemble(schema, inputs, actual, weights, rows), table)
