"""The ranking network against a few lines of NumPy, and what can be seen of it."""

from dataclasses import replace

import numpy as np
import pytest

import nudgenet
from nudgenet import NudgeError
from nudgenet.engine import Ragged, RankingNet, trace_ranking_step


def dense(ragged, n_columns):
    matrix = np.zeros((ragged.n_rows, n_columns))
    matrix[ragged.rows, ragged.columns] = ragged.values
    return matrix


def sparse(matrix):
    return Ragged.of((matrix != 0).sum(axis=1), matrix.nonzero()[1], matrix[matrix != 0])


def logits(net, histories):
    inputs, vectors = dense(histories, net.n_items), net.vectors.astype(float)
    return inputs @ (vectors @ vectors.T + dense(net.companions, net.n_items)) + net.priors


def random_net(n_items, width, rng):
    layer = sparse(rng.random((n_items, n_items)) * (rng.random((n_items, n_items)) < 0.2))
    vectors = rng.normal(0, width**-0.5, (n_items, width)).astype("f4")
    return RankingNet(vectors, layer, rng.normal(size=n_items).astype("f4"), vectors[:0])


@pytest.mark.parametrize(("n_items", "width", "top"), [(1, 16, 1), (63, 48, 70), (333, 144, 10)])
def test_the_best_are_those_of_the_formula(n_items, width, top):
    rng = np.random.default_rng(0)
    net = random_net(n_items, width, rng)
    chosen = rng.normal(size=(53, n_items)) * (rng.random((53, n_items)) < 0.1)
    best = net.best(sparse(chosen), top, gains=(0, 2))
    for gain, items, scores in zip((0, 2), *best, strict=True):
        expected = np.where(chosen == 0, logits(net.with_gain(gain), sparse(chosen)), -np.inf)
        highest = -np.sort(-expected)[:, :top]
        assert np.array_equal(items >= 0, np.isfinite(highest))
        for found in (scores, np.take_along_axis(expected, items, 1)):
            assert found[items >= 0] == pytest.approx(highest[items >= 0], abs=1e-4)


def test_equal_scores_keep_the_items_order():
    priors = np.random.default_rng(0).integers(5, size=200)
    best = RankingNet.of_priors(priors).best(Ragged.empty(1), 77).items[0, 0]
    assert best.tolist() == np.argsort(-priors, kind="stable")[:77].tolist()


def test_every_gradient_matches_central_differences():
    rng, answer = np.random.default_rng(0), 5
    net = random_net(21, 16, rng)
    shown = Ragged.of(np.array([3]), np.array([2, 9, 20]), np.array([0.8, -0.3, 0.5]))

    def loss(net):
        own = logits(net, shown)[0]
        return np.log(np.exp(np.delete(own, [2, 20])).sum()) - own[answer]

    def slopes(weights, rebuild):
        steps = 1e-5 * np.eye(weights.size).reshape(-1, *weights.shape)
        changes = [loss(rebuild(weights + each)) - loss(rebuild(weights - each)) for each in steps]
        return np.reshape(changes, weights.shape) / 2e-5

    step = trace_ranking_step(net, shown, answer, 0.5)
    assert step.loss == pytest.approx(loss(net), abs=1e-5)
    expected = slopes(net.vectors, lambda vectors: replace(net, vectors=vectors))
    assert step.grad_vectors == pytest.approx(expected, abs=1e-5)
    layer = net.companions
    expected = slopes(layer.values, lambda x: replace(net, companions=layer._replace(values=x)))
    assert np.abs(expected).max() > 0.01
    assert step.net.companions.values == pytest.approx(layer.values * (1 - expected / 2), abs=1e-5)


def test_a_trace_adds_up_to_the_score_and_lowers_the_loss(full):
    history = {"movieId": [8, 16, 1, 24], "rating": [5, 4, 1, 5]}
    traced = nudgenet.trace(full, history)
    lists = full.recommend({name: own[:3] for name, own in history.items()}, top=1000)
    scores = dict(lists.select("movieId", "score").rows())
    assert traced.answer.name == "Western 24"
    assert traced.answer.logit == pytest.approx(scores[24], abs=1e-4)
    added = sum(each.through_hidden_units + each.as_companion for each in traced.shown)
    assert traced.answer.prior + added == pytest.approx(scores[24], abs=1e-4)
    assert traced.nudge == pytest.approx(-0.01 * traced.answer.delta * traced.hidden, abs=1e-7)
    assert traced.new_loss < traced.loss
    assert f"{traced.new_loss:.4f}" in str(traced)
    with pytest.raises(NudgeError, match="Row 3 is a dislike"):
        nudgenet.trace(full, history, 3)


def test_the_tastes_are_the_genres(full):
    found = nudgenet.hidden_units(full, top=5)
    genres = [{each.item % 8 for each in taste.items} for taste in found.units]
    assert [len(each) for each in genres] == [1] * 5
    assert len(set.union(*genres)) == 5
    [mine] = nudgenet.hidden_units(full, {"movieId": [10, 18, 26]}, top=1).units
    assert {each.name.split()[0] for each in mine.items} == {"Horror"}
