"""The ranges of a streamed table's numbers, whose extremes the encoder's sample may have missed."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from nudgenet.data.blocks import BlockStore
from nudgenet.data.dataset import Dataset
from nudgenet.features.columns import NumberColumn
from nudgenet.features.encoder import Encoder
from nudgenet.features.scales import unscaled


def _with_bounds(dataset: Dataset, bounds: dict[int, tuple[float, ...]]) -> Dataset:
    """`bounds` is by column."""
    columns = list(dataset.encoder.columns)
    for at, own in bounds.items():
        columns[at] = structs.replace(
            columns[at], scales=(columns[at].scales[0]._replace(bounds=own),)
        )
    encoder = structs.replace(dataset.encoder, columns=tuple(columns))
    return replace(dataset, schema=replace(dataset.schema, encoder=encoder))


def _numbers(encoder: Encoder) -> list[int]:
    """The columns of numbers, but for the time, whose trend has fixed its last value."""
    time = encoder.extrapolation.trend and encoder.extrapolation.trend.column
    return [
        at for at, own in enumerate(encoder.columns) if isinstance(own, NumberColumn) and at != time
    ]


def unbounded(sample: Dataset) -> Dataset:
    """With a schema that holds no number within the sample's range."""
    return _with_bounds(sample, dict.fromkeys(_numbers(sample.encoder), ()))


def bound_by_contents(store: BlockStore) -> None:
    """Give its schema the ranges of all of its rows."""
    encoder = store.template.encoder
    if not (columns := _numbers(encoder)) or not len(store):
        return
    numbers = [encoder.indices[at].series.start for at in columns]
    blocks = (block.examples.inputs.numbers for block in store)
    extremes = np.vstack([(own.min(axis=0), own.max(axis=0)) for own in blocks])[:, numbers]
    ends = unscaled(
        [encoder.scales[at] for at in numbers], np.array([extremes.min(0), extremes.max(0)], float)
    )
    store.template = _with_bounds(
        store.template, dict(zip(columns, map(tuple, ends.T.tolist()), strict=True))
    )
