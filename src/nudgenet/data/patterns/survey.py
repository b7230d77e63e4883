"""Looking a table over for all that the direct path should start with."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from nudgenet.data.patterns.additive import AdditiveModel, Terms
from nudgenet.data.patterns.exposure import at_usual_exposure, exposure_line
from nudgenet.data.patterns.levels import level_weights, with_lag
from nudgenet.data.patterns.lines import eased_within, find_lines
from nudgenet.data.patterns.special_days import find_special_days
from nudgenet.data.patterns.trends import Slopes, TrackRecord, fit_slopes, group_slopes
from nudgenet.features.calendar import SpecialDay, flags_of
from nudgenet.features.columns import DateColumn
from nudgenet.features.encoder import Encoder
from nudgenet.features.extrapolation import Doubt, Extrapolation, GroupSlopes, Line, Trend
from nudgenet.parsing.cells import Cells
from nudgenet.settings import Settings
from nudgenet.targets import Target

_SAMPLE, _SAMPLE_CELLS = 2000, 1_000_000
_SAMPLE_WITH_TIME, _ROWS_PER_CODE = (8000, 60_000), 40  # Enough for each day, and each group.
_FEWEST_ROWS, _N_EXTREMES, _MOST_GROUPINGS = 12, 3, 16
# The other scale is taken where straight lines on it leave this share of the error.
_STRAIGHTER, _STRAIGHTER_IN_TIME = 0.7, 0.92
_VERY_DIFFERENT = np.log(50)  # Between the levels of a category's small and large values.
_NARROWEST = 1e-60  # A range whose square is still a float.


@dataclass(frozen=True)
class Patterns:
    """What one target's first output starts from."""

    lines: dict[int, float] = field(default_factory=dict)  # Each one's weight, by its index.
    detrending: float = 0.0  # The slope in time that the direct path takes out, per span.
    slopes: Slopes = field(default_factory=Slopes)
    record: TrackRecord | None = None
    group: int | None = None  # Its own, among the trend's groups.


def _sample(
    encoder: Encoder, cells: Sequence[Cells], size: int, rng: np.random.Generator
) -> np.ndarray:
    """Random rows, and those with each number's extremes, on which a line's ends rest."""
    n_rows = len(cells[0])
    if n_rows <= (size := max(min(size, _SAMPLE_CELLS // len(cells)), 500)):
        return np.arange(n_rows)
    rows = [rng.choice(n_rows, size, replace=False)]
    for column, own in zip(encoder.columns, cells, strict=True):
        if column.scales and len(cells) < size / 10:
            values, (low, high) = column.as_numbers(own), column.scales[0].bounds
            rows += [np.flatnonzero(values == end)[:_N_EXTREMES] for end in (low, high)]
    return np.unique(np.concatenate(rows))


class _Survey:
    """The sample, in the form that additive models take."""

    def __init__(self, encoder: Encoder, cells: Sequence[Cells], time: int | None) -> None:
        pairs = list(zip(encoder.columns, cells, strict=True))
        encoded = [column.encode(own) for column, own in pairs]
        series = np.array([each for own in encoded for each in own.series]).reshape(
            -1, len(cells[0])
        )
        centers = np.array([scale.center for scale in encoder.scales])[:, None]
        self.series, self.encoder, self.time = (
            np.where(np.isnan(series), centers, series),
            encoder,
            time,
        )
        self.categories = [
            at for at, (each, _) in enumerate(pairs) if each.unknown_code is not None
        ]
        self.codes = [np.asarray(encoded[at].codes)[:, 0] for at in self.categories]
        firsts = [own.series.start for own in encoder.indices if own.series]
        self.exposure = exposure_line(encoder.scales, self.series)
        firsts = [at for at in firsts if encoder.scales[at].role != "exposure"]
        self.numbers = [at for at in firsts if np.ptp(self.series[at]) > _NARROWEST]
        self.time_series: list[int] = []
        if (
            time is not None
            and np.ptp(self.series[first := encoder.indices[time].series.start]) > _NARROWEST
        ):
            self.time_series = [first]
            self.codes += encoder.columns[time].cycle_codes(self.series[first])
        self._terms: dict[bytes, Terms] = {}

    def fit(self, response: np.ndarray, known: np.ndarray) -> AdditiveModel:
        if (key := known.tobytes()) not in self._terms:
            series = self.series[:, known]
            numbers = dict.fromkeys([*self.time_series, *self.numbers])
            varying = [at for at in numbers if np.ptp(series[at]) > _NARROWEST]
            self._terms[key] = Terms(series, [own[known] for own in self.codes], varying, response)
        terms, cycles = self._terms[key], range(len(self.categories), len(self.codes))
        times = [at for at in self.time_series if at in terms.numbers]
        return AdditiveModel(terms, response, times, cycles)


def _straight_error(survey: _Survey, model: AdditiveModel) -> float:
    """The RMS error of straight lines, where one category's values may each have a trend."""
    residuals = model.straight_residuals()
    squares, explained = (residuals**2).sum(), [0.0]
    for index in (at for at in model.levelled if at < len(survey.categories)):
        for times in model.terms.series[survey.time_series]:
            codes, centred = (
                model.terms.codes[index],
                times - model.terms.levels(index, times)[model.terms.codes[index]],
            )
            explained.append(
                (
                    np.bincount(codes, centred * residuals) ** 2
                    / (np.bincount(codes, centred**2) + 1e-300)
                ).sum()
            )
    return float(max(squares - max(explained), 0) / len(residuals)) ** 0.5


def _straighter_scale(
    survey: _Survey, target: Target, actual: np.ndarray, known: np.ndarray
) -> tuple[Target, AdditiveModel] | None:
    """The target on its other scale, if straight lines fit clearly better there."""
    if not (other := target.on_other_scale(actual[known])):
        return None
    errors, models = [], []
    for each in (target, other):
        response, units = each.linearised(actual[known])
        models.append(survey.fit(response, known))
        errors.append(units * _straight_error(survey, models[-1]))
    enough = _STRAIGHTER
    if survey.time_series:  # Growth is only taken to be exponential where that is clear.
        enough = _STRAIGHTER_IN_TIME if other.is_multiplicative else 1.0
    is_straighter = errors[1] < enough * errors[0] and models[1].bent
    return (other, models[1]) if is_straighter else (target, models[0])


def _has_very_different_sizes(model: AdditiveModel, n_categories: int) -> bool:
    parts = [part for index, part in model.levelled.items() if index < n_categories]
    return any(np.ptp(np.quantile(part, [0.05, 0.95])) > _VERY_DIFFERENT for part in parts)


def _fit_target(
    survey: _Survey, target: Target, actual: np.ndarray, settings: Settings | None
) -> tuple[Target, AdditiveModel | None]:
    """With `settings`, a loss that they leave open may change to suit what is found."""
    known = ~np.isnan(actual)
    if known.sum() < _FEWEST_ROWS or len(target.labels) > 2 or not np.ptp(actual[known]):
        return target, None
    if not (survey.time_series or target.is_multiplicative or target.takes_lines(actual[known])):
        return target, None
    is_open = settings and not (settings.loss_of(target.name) or settings.exposure)
    if is_open and (chosen := _straighter_scale(survey, target, actual, known)):
        target, model = chosen
    else:
        model = survey.fit(target.linearised(actual[known])[0], known)
    if (
        is_open
        and target.is_multiplicative
        and _has_very_different_sizes(model, len(survey.categories))
    ):
        target = target.for_relative_errors()
    return target, model


def _trend(survey: _Survey, time: int) -> Trend:
    [series] = survey.time_series
    (first, last), times = survey.encoder.scales[series].bounds, survey.series[series]
    step = float(np.median(np.diff(np.unique(times))))
    return with_lag(Trend(time, last, last - first, step, 0.0), times)


def _best_groups(survey: _Survey, model: AdditiveModel, ages: np.ndarray) -> GroupSlopes | None:
    codes = model.terms.codes[: len(survey.categories)]
    found = [group_slopes(ages, model.residuals, own) for own in codes[:_MOST_GROUPINGS]]
    if not any(explained for explained, _ in found):
        return None
    best = int(np.argmax([explained for explained, _ in found]))
    column, slopes = survey.categories[best], found[best][1]
    slopes[survey.encoder.columns[column].unknown_code] = 0
    return GroupSlopes(column, tuple(slopes.round(6).tolist()))


class _Findings(NamedTuple):
    """One target's, before the targets' lines, days and groups are put together."""

    weights: dict[Line | SpecialDay, float]
    slopes: Slopes = Slopes()
    record: TrackRecord | None = None
    groups: GroupSlopes | None = None


def _findings(
    survey: _Survey,
    trend: Trend | None,
    target: Target,
    model: AdditiveModel | None,
    actual: np.ndarray,
) -> _Findings:
    weights: dict[Line | SpecialDay, float] = {survey.exposure: 1.0} if survey.exposure else {}
    if not model:
        return _Findings(weights)
    if target.takes_lines(known := actual[~np.isnan(actual)]):
        for series in (at for at in model.bent if at not in survey.time_series):
            values, partial = model.terms.series[series], model.partial(series)
            lines = find_lines(series, values, partial, model.variance, target.is_multiplicative)
            scale = survey.encoder.scales[series]
            weights.update(eased_within(lines, scale.bounds) if scale.direction else lines)
    if not trend or (series := survey.time_series[0]) not in model.bent:
        return _Findings(weights)
    times = model.terms.series[series]
    if isinstance(survey.encoder.columns[trend.column], DateColumn):
        days = find_special_days(times, model.residuals)
        weights.update(days.items())
        flags = flags_of(list(days), times)
        model.residuals = model.residuals - sum(map(np.multiply, days.values(), flags))
    ages = (trend.last - times) / trend.span
    if target.is_multiplicative and not target.takes_lines(known):
        # Its slope was found on its own scale, and grows from its latest level, not its average.
        latest = max(
            float(np.average(target.encode(known), weights=level_weights(trend, times) + 1e-300)),
            1.0,
        )
        weights = {day: float(np.log1p(max(effect, -0.9))) for day, effect in weights.items()}
        return _Findings(weights, *fit_slopes(ages, model.partial(series) / latest))
    return _Findings(
        weights, *fit_slopes(ages, model.partial(series)), _best_groups(survey, model, ages)
    )


def _put_together(
    encoder: Encoder, trend: Trend | None, found: Sequence[_Findings], doubts: tuple[Doubt, ...]
) -> tuple[Encoder, list[Patterns]]:
    keys = list(dict.fromkeys(key for each in found for key in each.weights))
    days = [key for key in keys if isinstance(key, SpecialDay)]
    groups = tuple(each.groups for each in found if each.groups)
    end = encoder.indices[trend.column].series.stop if trend else 0  # The days' series go here.
    lines = tuple(
        Line(end + days.index(key), 0.0, 1.0, False, 0.0, 1.0)
        if isinstance(key, SpecialDay)
        else key._replace(series=key.series + len(days) * (key.series >= end))
        for key in keys
    )
    columns = list(encoder.columns)
    if trend and isinstance(dates := columns[trend.column], DateColumn):
        columns[trend.column] = dates.with_special_days(days)
    patterns = [
        Patterns(
            {keys.index(key): weight for key, weight in each.weights.items()},
            each.slopes.long,
            each.slopes,
            each.record,
            groups.index(each.groups) if each.groups else None,
        )
        for each in found
    ]
    trend = replace(trend, groups=groups) if trend else None
    return Encoder(tuple(columns), None, Extrapolation(trend, lines, doubts)), patterns


def find_patterns(
    encoder: Encoder,
    cells: Sequence[Cells],
    targets: Sequence[Target],
    actual: np.ndarray,
    time: int | None,
    seed: int,
    settings: Settings | None = None,
) -> tuple[Encoder, list[Target], list[Patterns]]:
    """The encoder with its special days and its extrapolation, and each target with its patterns.

    `time` is the index of the time column. Only with `settings` may a target's loss change.
    """
    doubts = tuple(Doubt() for target in targets if target.has_intervals)
    if not (doubts or time is not None):
        return encoder, list(targets), [Patterns() for _ in targets]
    size = (
        _SAMPLE
        if time is None
        else int(np.clip(_ROWS_PER_CODE * encoder.n_codes, *_SAMPLE_WITH_TIME))
    )
    rows = _sample(encoder, cells, size, np.random.default_rng(seed))
    survey = _Survey(encoder, [own[rows] for own in cells], time)
    trend = _trend(survey, time) if time is not None and survey.time_series else None
    fitted, found = [], []
    for target, own in zip(targets, actual[rows].T, strict=True):
        if line := survey.exposure:
            own = at_usual_exposure(target, own, line, survey.series[line.series])
        target, model = _fit_target(survey, target, own, settings)
        fitted.append(target)
        found.append(_findings(survey, trend, target, model, own))
    encoder, patterns = _put_together(encoder, trend, found, doubts)
    return encoder, fitted, patterns
