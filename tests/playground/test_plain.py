"""A plain `Network` as a `Model`."""

import numpy as np
import pytest

import nudgenet
from nudgenet.examples.tables import houses
from nudgenet.training.plain import PlainTable


def test_a_category_is_an_input_of_0_or_1_for_each_value():
    table = PlainTable(houses(200), "price", inputs=["location"])
    network = nudgenet.Network.from_weights([[[1, 2, 3, 4]]], "identity")
    places = [name.removeprefix("location = ") for name in table.input_names]
    rows = [{"location": place} for place in [*places, "the moon"]]
    with pytest.warns(nudgenet.NudgeWarning):
        prices = table.model(network).predict(rows)["predicted_price"].to_numpy()
    np.testing.assert_allclose(table.targets[0].encode(prices), [1, 2, 3, 4, 0], atol=1e-6)


def test_a_network_of_the_wrong_size_is_refused():
    table = PlainTable(houses(200), "price", inputs=["size", "bedrooms"])
    with pytest.raises(nudgenet.NudgeError, match="2 inputs and 1 output"):
        table.model(nudgenet.Network([3, 1]))
