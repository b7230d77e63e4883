"""Work on a column that Polars holds."""

from typing import TypeAlias

import polars as pl

from nudgenet.parsing.cells import Categorical

Text: TypeAlias = Categorical | pl.Series

_QUICKER_IN_POLARS, _WORTH_SHARING = 2500, 50_000  # Rows.


def collected(query: pl.LazyFrame, n_rows: int) -> pl.DataFrame:
    """The streaming engine shares a long column among the cores."""
    return query.collect(engine="streaming" if n_rows > _WORTH_SHARING else "in-memory")


def computed(series: pl.Series, expression: pl.Expr) -> pl.Series:
    """An expression of `pl.first()`."""
    return collected(series.to_frame("values").lazy().select(expression), len(series)).to_series()


def categorical_of(text: Text) -> Categorical:
    if isinstance(text, Categorical):
        return text
    if len(text) < _QUICKER_IN_POLARS:
        return Categorical.of(text.to_list())
    # The first rows often hold every value, which saves hashing the others twice.
    for some in (text[:_QUICKER_IN_POLARS], text):
        values = computed(some, pl.first().drop_nulls().unique(maintain_order=True))
        if some is text or 20 * len(values) < len(some):
            among_values = pl.first().cast(pl.Enum(values), strict=False)
            codes = computed(text, among_values.to_physical().cast(pl.Int64))
            if codes.null_count() == text.null_count():
                break
    return Categorical(codes.fill_null(-1).to_numpy(), values.to_list())
