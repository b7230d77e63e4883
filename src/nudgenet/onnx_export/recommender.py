"""A recommender as a graph, from one person's history to their list."""

from typing import Any

import numpy as np

from nudgenet.onnx_export.graph import Graph
from nudgenet.recommending.recommender import Recommender

_LOWEST = -1e30


def feeds_of(model: Recommender) -> dict[str, str]:
    roles = model.roles
    feeds = {roles.item: 'strings: the ids in one person\'s history, or "" alone for none'}
    if roles.feedback:
        feeds[roles.feedback.name] = f"doubles: each one's {roles.feedback.kind}, or NaN"
    if roles.time:
        feeds[roles.time] = "doubles that rise with time, such as seconds since 1970, or NaN"
    return feeds


def n_weights(model: Recommender) -> int:
    return model.net.n_items * (model.net.width + 2 * int(model.net.companions.counts.max()))


def _as_number(condition: Any) -> Any:
    return condition.astype(np.float64)


def _across(values: Any) -> Any:
    """As a row, to be compared with the same values as a column."""
    return values.apply("Unsqueeze", [0])


def _inputs(model: Recommender, items: Any, numbers: Any, times: Any) -> tuple[Any, Any]:
    """As `Roles.histories` and `Histories.inputs`: which rows count, and each one's input."""
    feedback, is_known = model.roles.feedback, _as_number(items < model.net.n_items)
    places = is_known.apply("CumSum", 0)
    is_same = _as_number(items[:, None] == _across(items))
    is_after = _as_number(_across(places) > places[:, None])
    if feedback and feedback.kind == "rating":
        for key in (times, _as_number(numbers == numbers)):  # Each outranks the one before.
            is_tied = _as_number(_across(key) == key[:, None])
            is_after = _as_number(_across(key) > key[:, None]) + is_tied * is_after
        strengths = feedback.of_ratings(numbers)
    else:
        counts = np.where(numbers == numbers, numbers, 1)
        is_known = is_known * _as_number(counts > 0)
        is_same = is_same * _across(is_known)
        strengths = np.log(1 + (is_same * _across(counts)).sum(axis=1))
    is_kept = is_known * _as_number((is_same * is_after).sum(axis=1) == 0)
    own_times: Any = np.where(is_same > 0, _across(times), _LOWEST)
    latest = own_times.apply("ReduceMax", [1], keepdims=0)
    ages = (_as_number(_across(latest) > latest[:, None]) * _across(is_kept)).sum(axis=1)
    values = is_kept * strengths / (1 + model.recency * ages)
    length = np.sqrt((values * values).sum(axis=0, keepdims=True))
    return is_kept > 0, (values / np.maximum(length, 1e-30)).astype(np.float32)


def _logits(graph: Graph, model: Recommender, items: Any, values: Any) -> Any:
    """Of every item, and last of a blank one, which stands for whatever is left out."""
    net, layer = model.net, model.net.companions
    is_used = np.arange(max(layer.counts.max(), 1)) < np.append(layer.counts, 0)[:, None]
    companions, weights = np.zeros(is_used.shape, np.int32), np.zeros(is_used.shape, np.float32)
    companions[is_used], weights[is_used] = layer.columns, layer.values
    vectors = graph.tensor(np.pad(net.vectors, ((0, 1), (0, 0))))
    hidden = (vectors[items] * values[:, None]).sum(axis=0)
    logits = (vectors @ hidden[:, None]).apply("Reshape", [-1]) + np.append(net.priors, _LOWEST)
    places = graph.tensor(companions)[items].apply("Reshape", [-1])
    added = (graph.tensor(weights)[items] * values[:, None]).apply("Reshape", [-1])
    logits = logits.apply("ScatterElements", places, added, reduction="add")
    return logits.apply("ScatterElements", items, values * 0 + _LOWEST)


def recommender_graph(model: Recommender, top: int) -> Any:
    roles, feeds, ids = model.roles, feeds_of(model), model.catalog.ids
    outputs = [f"recommended_{roles.item}", "score"]
    outputs = [f"{name}_" if name in feeds else name for name in outputs]
    graph = Graph([*feeds, *outputs])
    given = {
        name: graph.input(name, str if name == roles.item else np.float64, ["history"], note)
        for name, note in feeds.items()
    }
    items = given[roles.item].looked_up({key: at for at, key in enumerate(ids)}, len(ids))
    blank = _as_number(items) * np.nan
    numbers = given[roles.feedback.name] if roles.feedback else blank
    times = given[roles.time] if roles.time else blank
    is_kept, values = _inputs(model, items, numbers, np.where(times == times, times, _LOWEST))
    logits = _logits(graph, model, np.where(is_kept, items, len(ids)), values)

    scores, best = logits.apply("TopK", [min(top, len(ids))]), graph.new(np.int64)
    graph.nodes[-1].output.append(best.name)
    is_listed = scores > _LOWEST / 2
    listed = graph.tensor(np.array(ids, object))[best.apply("Compress", is_listed)]
    return graph.finish(
        dict(zip(outputs, (listed, scores.apply("Compress", is_listed)), strict=True))
    )
