"""Products with a matrix that is nearly all zeros, whose cost does not grow with its width."""

from typing import Any, NamedTuple

from nudgenet.engine.cpu.compiling import expanded, helper, inlined
from nudgenet.engine.cpu.matrix import Matrix, columns_of
from nudgenet.engine.cpu.vectors import Row, lanes, loader, multiply_add, store


class Sparse(NamedTuple):
    """Row r holds `values[r][i]` in column `columns[r][i]`, for each i below `counts[r]`."""

    counts: Row
    columns: Matrix
    values: Matrix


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


_eight_vectors, _four_vectors, _one_vector = _strip(8), _strip(4), _strip(1)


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
