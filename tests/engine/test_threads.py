import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

import nudgenet
from nudgenet.examples.tables import FILM_TARGETS, films


@pytest.fixture(scope="module")
def table():
    return films(400)


def test_the_seed_decides_the_model_and_the_threads_do_not(table):
    def trained(**options):
        model = nudgenet.train(table, FILM_TARGETS, members=3, **options)
        return model.targets, model.shares, [net.parameters.tobytes() for net in model.members]

    assert trained(threads=1) == trained(threads=2) != trained(threads=2, seed=1)


def test_concurrent_predictions_equal_serial_ones(table):
    model = nudgenet.train(table, FILM_TARGETS, effort="fast")
    batches = [table.sample(4000, with_replacement=True, seed=seed) for seed in range(12)]
    with ThreadPoolExecutor(4) as pool:
        for batch, predicted in zip(batches, list(pool.map(model.predict, batches)), strict=True):
            assert predicted.equals(model.predict(batch))


def test_ctrl_c_stops_training_and_its_threads(base_table):
    reports, threads = [], set(threading.enumerate())

    def press_ctrl_c(progress):
        reports.append(progress)
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        nudgenet.train(base_table, "y", epochs=100_000, validation=0, progress=press_ctrl_c)
    assert reports[-1].done < 0.05
    assert set(threading.enumerate()) <= threads


def test_a_table_long_enough_to_share_among_threads_predicts_as_its_pieces_do(base_table):
    model = nudgenet.train(base_table, target="y", effort="fast")
    long = base_table.sample(200_000, with_replacement=True, seed=0)
    pieces = [model.predict(piece) for piece in long.iter_slices(30_000)]
    assert model.predict(long).equals(pl.concat(pieces))
