"""A table, made ready to learn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nudgenet.data.leakage import warn_of_leakage
from nudgenet.engine import Examples, Inputs
from nudgenet.errors import NudgeError, warn
from nudgenet.features.encoder import Encoder
from nudgenet.features.inference import CONSTANT, fit_encoder
from nudgenet.io.columns import discover, read_as
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Cells, as_categorical
from nudgenet.phrasing import count_of
from nudgenet.settings import Settings
from nudgenet.targets.inference import check_class_weight, class_weights, fit_target
from nudgenet.targets.kinds import ClassTarget, Target

ENCODER_SAMPLE = 1_000_000
_SMALL_SAMPLE = 1000  # Enough to see how columns move together.


@dataclass(frozen=True)
class Dataset:
    """Only the rows that have at least one target."""

    encoder: Encoder
    targets: list[Target]
    left_out: dict[str, str]
    examples: Examples
    actual: np.ndarray  # (n_rows, n_targets), in the targets' units, NaN where unknown.
    groups: np.ndarray | None
    times: np.ndarray | None
    rows: np.ndarray  # Each one's index in the table.
    mean_weights: np.ndarray  # For each target, what its rows' weights were divided by.

    @property
    def n_rows(self) -> int:
        return len(self.actual)

    def take(self, rows: np.ndarray) -> "Dataset":
        return replace(
            self,
            examples=self.examples.take(rows),
            actual=self.actual[rows],
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
            rows=self.rows[rows],
        )


def with_table_names(table: Table, settings: Settings) -> Settings:
    """The same settings, with every column checked and spelled as the table spells it."""
    if not settings.target:
        raise NudgeError(f"Name the target: one of {', '.join(map(repr, table.names[:20]))}.")
    changes: dict = {}
    for option in ("target", "ignore"):
        changes[option] = list(dict.fromkeys(map(table.find, getattr(settings, option))))
    for option in ("weight", "group", "time", "kinds", "loss", "delta"):
        value = getattr(settings, option)
        if isinstance(value, Mapping):
            changes[option] = {table.find(name): each for name, each in value.items()}
        elif value and option in ("weight", "group", "time"):
            changes[option] = table.find(value)
    for option in ("loss", "delta"):
        if strays := [name for name in changes.get(option, ()) if name not in changes["target"]]:
            raise NudgeError(f"{option} names {strays[0]!r}, which is not a target.")
    return replace(settings, **changes)


def as_weights(cells: Cells, name: str) -> np.ndarray:
    weights = np.asarray(cells, np.float64)
    if (bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        raise NudgeError(
            f"The weight {name!r} must be a number from 0 up; row {bad[0] + 1} is not.",
            counts_rows=True,
        )
    return weights


def row_weights(table: Table, name: str | None) -> np.ndarray:
    if name is None:
        return np.ones(table.n_rows)
    weights = as_weights(discover(table, name, "numbers")[0], name)
    if not weights.any():
        raise NudgeError(f"Every weight in {name!r} is zero, so no row counts.")
    return weights


def _groups(table: Table, name: str) -> np.ndarray:
    """A number for each group. A row with no group is a group of its own."""
    words = as_categorical(discover(table, name, "words")[0])
    return np.where(words.codes < 0, len(words.values) + np.arange(table.n_rows), words.codes)


def as_times(cells: Cells, name: str) -> np.ndarray:
    """A row with no time counts as the earliest."""
    if not isinstance(cells, np.ndarray):
        raise NudgeError(f"time needs a column of dates or numbers, but {name!r} holds text.")
    return np.where(np.isnan(cells), -np.inf, cells.astype(np.float64))


def known_actuals(table: Table, targets: Sequence[Target], weights: np.ndarray) -> np.ndarray:
    """`Dataset.actual`, for targets that were fitted on other rows."""
    columns = []
    for target in targets:
        cells = read_as(table, target.name, target.form, target.format)
        columns.append(np.where(weights > 0, target.actual(cells), np.nan))
        if isinstance(target, ClassTarget) and (new := columns[-1] == len(target.classes)).any():
            words = as_categorical(cells)
            raise NudgeError(
                f"{target.name!r} is {words.values[words.codes[new.argmax()]]!r} in row "
                f"{new.argmax() + 1:,}, which is none of the model's {len(target.classes):,} "
                "classes. Leave such rows out, or train a new model on rows of every class.",
                counts_rows=True,
            )
    return np.column_stack(columns)


def warn_of_untaught(n_rows: int, targets: Sequence[Target]) -> None:
    if n_rows:
        either = " or ".join(repr(target.name) for target in targets)
        warn(
            f"Left out {count_of(n_rows, 'row')} with no usable value for {either}.",
            cause="unlabelled",
        )


def taught_rows(
    targets: list[Target], actual: np.ndarray, weights: np.ndarray, settings: Settings
) -> np.ndarray:
    if settings.class_weight:
        check_class_weight(targets, settings.class_weight)
    taught = np.flatnonzero(~np.isnan(actual).all(axis=1))
    warn_of_untaught(int(np.count_nonzero(weights)) - len(taught), targets)
    return taught


def engine_targets(
    targets: list[Target], actual: np.ndarray, row_weights: np.ndarray, settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """Scaled targets, and how much each counts."""
    known = ~np.isnan(actual)
    scaled, weights = np.zeros(actual.shape, np.float32), known * row_weights[:, None]
    for index, target in enumerate(targets):
        rows = known[:, index]
        scaled[rows, index] = np.clip(target.scaled(actual[rows, index]), -1e15, 1e15)
        if settings.class_weight and isinstance(target, ClassTarget):
            by_class = class_weights(target, settings.class_weight)
            weights[rows, index] *= by_class[actual[rows, index].astype(int)]
    return scaled, weights


def _fit_inputs(
    table: Table, settings: Settings, sample: np.ndarray | slice
) -> tuple[Encoder, list[Cells], dict[str, str]]:
    kinds, left_out = settings.kinds or {}, {}
    if settings.weight and settings.weight not in kinds:
        left_out[settings.weight] = "it weights the rows"
    if settings.group and settings.group not in kinds:
        left_out[settings.group] = "it groups the rows, and new groups would be unknown"
    left_out |= dict.fromkeys(settings.ignore, "you asked to ignore it")
    left_out = {name: why for name, why in left_out.items() if name not in settings.target}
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
        remedy = " To use a column anyway, set its kind." if useless else ""
        raise NudgeError(f"No column is left to predict from.{reasons}{remedy}")
    return encoder, cells, left_out


def assemble(
    table: Table,
    settings: Settings,
    encoder: Encoder,
    targets: list[Target],
    left_out: dict[str, str],
    inputs: Inputs,
    actual: np.ndarray,
    weights: np.ndarray,
    taught: np.ndarray,
) -> Dataset:
    """`inputs` are those of the `taught` rows. `actual` and `weights` cover the whole table."""
    actual, group, time = actual[taught], settings.group, settings.time
    scaled, shares = engine_targets(targets, actual, weights[taught], settings)
    means = shares.sum(axis=0) / np.count_nonzero(~np.isnan(actual), axis=0)
    return Dataset(
        encoder,
        targets,
        left_out,
        Examples(inputs, scaled, (shares / means).astype(np.float32)),
        actual,
        _groups(table, group)[taught] if group else None,
        as_times(discover(table, time)[0], time)[taught] if time else None,
        taught,
        means,
    )


def prepare(table: Table, settings: Settings) -> Dataset:
    settings = with_table_names(table, settings)
    weights = row_weights(table, settings.weight)
    fitted = [fit_target(table, name, weights, settings) for name in settings.target]
    targets = [target for target, _ in fitted]
    actual = np.column_stack([values for _, values in fitted])
    taught = taught_rows(targets, actual, weights, settings)
    n_rows, rng = len(taught), np.random.default_rng(settings.seed)
    rows = slice(None) if n_rows == table.n_rows else taught
    sample = (
        rows if n_rows <= ENCODER_SAMPLE else np.sort(rng.choice(taught, ENCODER_SAMPLE, False))
    )
    encoder, cells, left_out = _fit_inputs(table, settings, sample)

    cells = [own[rows] for own in cells]
    few = rng.choice(n_rows, min(n_rows, _SMALL_SAMPLE), replace=False)
    encoder = encoder.with_imputer([own[few] for own in cells])
    inputs = encoder.encode_cells(cells, n_rows, settings.threads)
    warn_of_leakage(encoder, inputs.take(few), targets, actual[taught[few]])
    return assemble(table, settings, encoder, targets, left_out, inputs, actual, weights, taught)
