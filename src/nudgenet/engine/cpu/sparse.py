"""Products with a matrix that is nearly all zeros, whose cost does not grow with its width."""

from typing import Any, NamedTuple

import numpy as np

from nudgenet.engine.cpu.compiling import expanded, helper, inlined
from nudgenet.engine.cpu.matrix import Matrix, as_matrix, columns_of
from nudgenet.engine.cpu.vectors import Row, at, lanes, loader, multiply_add, store


class Sparse(NamedTuple):
    """Row r holds `values[r][i]` in column `columns[r][i]`, for each i below `counts[r]`."""

    counts: Row
    columns: Matrix
    values: Matrix


class Ragged(NamedTuple):
    """Compressed sparse rows, for rows of very different lengths.

    starts : int64 (n_rows + 1,), counts : int32 (n_rows,), columns : int32, values : float
    """

    starts: np.ndarray
    counts: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, counts: np.ndarray, columns: np.ndarray, values: np.ndarray) -> "Ragged":
        starts = np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
        return cls(
            starts, np.array(counts, np.int32), np.array(columns, np.int32), values.astype("f4")
        )

    @classmethod
    def empty(cls, n_rows: int) -> "Ragged":
        return cls.of(np.zeros(n_rows, int), np.empty(0), np.empty(0))

    @property
    def n_rows(self) -> int:
        return len(self.counts)

    @property
    def rows(self) -> np.ndarray:
        """The row of each entry."""
        return np.repeat(np.arange(self.n_rows), self.counts)

    def places(self, rows: np.ndarray) -> np.ndarray:
        """Those of the entries of these rows."""
        counts = self.counts[rows]
        shifts = self.starts[rows] - (np.cumsum(counts) - counts)
        return np.arange(counts.sum()) + np.repeat(shifts, counts)

    def take(self, rows: np.ndarray) -> "Ragged":
        places = self.places(rows)
        return Ragged.of(self.counts[rows], self.columns[places], self.values[places])

    def where(self, is_kept: np.ndarray) -> "Ragged":
        """The same rows, with only some of their entries."""
        counts = np.diff(np.concatenate([[0], np.cumsum(is_kept)])[self.starts])
        return Ragged.of(counts, self.columns[is_kept], self.values[is_kept])

    def with_values(self, values: np.ndarray) -> "Ragged":
        return self._replace(values=values.astype(self.values.dtype))

    def transposed(self, n_columns: int) -> "Ragged":
        narrow = self.columns.astype(np.min_scalar_type(n_columns))  # For a radix sort.
        order = np.argsort(narrow, kind="stable")
        counts = np.bincount(self.columns, minlength=n_columns)
        return Ragged.of(counts, self.rows[order], self.values[order])


@inlined
def entries(ragged: Ragged, row: int) -> range:
    return range(ragged.starts[row], ragged.starts[row + 1])


@inlined
def row_of(ragged: Ragged, row: int) -> Sparse:
    start, count = ragged.starts[row], ragged.counts[row]
    columns = columns_of(as_matrix(ragged.columns), start, count)
    values = columns_of(as_matrix(ragged.values), start, count)
    return Sparse(at(ragged.counts, row), columns, values)


def _strip(n_vectors: int) -> Any:
    """Make the loop over every row, for a strip of columns that stays in registers."""
    load = loader(n_vectors)

    @inlined
    def run(sparse: Sparse, table: Matrix, dense: Matrix, into_table: bool) -> int:
        for row in range(dense.n_rows):
            strip, columns, values = load(dense[row], 0), sparse.columns[row], sparse.values[row]
            if into_table:
                for index in range(sparse.counts[row]):
                    entry = table[columns[index]]
                    store(entry, 0, multiply_add(strip, values[index], load(entry, 0)))
            else:
                for index in range(sparse.counts[row]):
                    strip = multiply_add(load(table[columns[index]], 0), values[index], strip)
                store(dense[row], 0, strip)
        return n_vectors * lanes(dense)

    return run


_eight_vectors, _four_vectors, _two_vectors, _one_vector = map(_strip, (8, 4, 2, 1))


@helper
def _add_product(sparse: Sparse, table: Matrix, dense: Matrix, into_table: bool) -> None:
    done = 0
    while sparse.values.n_columns and done < dense.n_columns:
        rest = dense.n_columns - done
        operands = sparse, columns_of(table, done, rest), columns_of(dense, done, rest), into_table
        n_vectors = -(-rest // lanes(dense))
        if n_vectors >= 8:
            done += _eight_vectors(*operands)
        elif n_vectors >= 4:
            done += _four_vectors(*operands)
        elif n_vectors >= 2:
            done += _two_vectors(*operands)
        else:
            done += _one_vector(*operands)


@expanded
def add_product(sparse: Sparse, table: Matrix, out: Matrix) -> None:
    """out += sparse @ table"""
    _add_product(sparse, table, out, False)


@expanded
def add_transposed_product(sparse: Sparse, dense: Matrix, table_out: Matrix) -> None:
    """table_out += sparse.T @ dense"""
    _add_product(sparse, table_out, dense, True)
