import numpy as np
import pytest

import nudgenet
from nudgenet import NudgeError


@pytest.fixture(scope="module")
def planted(base_table):
    """Unit 1 adds relu(a), unit 2 repeats it faintly, unit 3 takes off relu(-b), and 4 is dead."""
    model = nudgenet.train(base_table, target="y", hidden=[4], activation="relu", members=1)
    hidden, last = model.members[0].layers
    model.members[0].parameters[:] = 0
    hidden.weights[-3:] = [[1, 2, 0, 0], [0, 0, -1, 0], [0, 0, 0, 0]]
    hidden.bias[3] = -1
    last.weights[:, 0] = [2, 0.1, -1, 5]
    return model


def test_planted_units_are_recognised(planted, base_table):
    found = nudgenet.hidden_units(planted, base_table)
    assert (found.n_dead, found.n_units) == (1, 4)
    assert [(unit.unit, unit.n_alike) for unit in found.units] == [(1, 1), (3, 0)]
    rising, falling = found.units
    assert [(each.column, each.excited_by[:4]) for each in rising.drivers] == [("a", "high")]
    assert [(each.column, each.excited_by[:3]) for each in falling.drivers] == [("b", "low")]
    assert [each.row - 1 for each in rising.rows] == np.argsort(-base_table["a"])[:3].tolist()
    assert falling.rows[0].values == {"b": base_table["b"].min()}
    assert rising.pulls["y"] > -falling.pulls["y"] > 0


def test_a_crowd_pleasing_unit_can_be_recognised(film_model, film_table):
    found = nudgenet.hidden_units(film_model, film_table, top=12)
    pleaser = max(found.units, key=lambda unit: unit.pulls["liked"])
    for each in pleaser.rows:
        assert each.name == film_table["title"][each.row - 1]
        assert film_table["liked"][each.row - 1] == "yes"
    assert "take the direct path" in found.summary


def test_any_layer_can_be_chosen_but_only_a_hidden_one(film_model, film_table):
    assert nudgenet.hidden_units(film_model, film_table, member=1, layer=1, top=2).layer == 1
    with pytest.raises(NudgeError, match="layer must be from 1 to"):
        nudgenet.hidden_units(film_model, film_table, layer=9)
    with pytest.raises(NudgeError, match="across rows"):
        nudgenet.hidden_units(film_model, film_table.head(1))
