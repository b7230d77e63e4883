import numpy as np
import polars as pl
import pytest

from nudgenet.model import parts
from nudgenet.table import partitions
from nudgenet.training import blocks, pace, streaming


@pytest.fixture
def small_memory(monkeypatch):
    """A file of a few hundred kilobytes is then large, in many parts and many blocks."""
    monkeypatch.setattr(parts, "LARGE_BYTES", 20_000)
    monkeypatch.setattr(partitions, "PARTITION_BYTES", 40_000)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 30_000)
    monkeypatch.setattr(streaming, "SAMPLE_CELLS", 6000)


@pytest.fixture
def short_slices(monkeypatch):
    monkeypatch.setattr(pace, "_SLICE", 2e7)


@pytest.fixture(scope="session")
def shops():
    """`shops(n_rows, seed)` is a table whose `y` has noise of 0.1."""

    def make(n_rows=6000, seed=0):
        rng = np.random.default_rng(seed)
        a, b, noise = rng.normal(size=(3, n_rows)).round(4)
        shop = rng.integers(4, size=n_rows)
        names = np.array(["north", "south", "east", "west"])[shop]
        y = (3 * a + b * b + shop + 0.1 * noise).round(4)
        return pl.DataFrame({"a": a, "b": b, "shop": names, "y": y})

    return make


@pytest.fixture(scope="session")
def stop_at():
    """`stop_at(0.5)` is a watcher that ends training half way, or raises the error given."""

    def watcher(share, error=StopIteration):
        def watch(progress):
            if progress.done >= share:
                raise error

        return watch

    return watcher
