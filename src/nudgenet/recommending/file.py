"""A recommender in the model file's envelope."""

import os
from collections.abc import Mapping

import msgspec
import numpy as np

from nudgenet.engine import Ragged, RankingNet
from nudgenet.errors import NudgeError
from nudgenet.io.writing import replacing
from nudgenet.model.checks import insist
from nudgenet.model.file import LARGEST_SCHEMA, opened, packed
from nudgenet.recommending.catalog import Catalog
from nudgenet.recommending.histories import Roles
from nudgenet.recommending.state import RecommenderState, Summary

KIND = "recommender"


class _Schema(msgspec.Struct):
    roles: Roles
    catalog: Catalog
    recency: float
    summary: Summary


def check_size(catalog: Catalog) -> None:
    """Before training, and not when the result is saved."""
    if (size := len(msgspec.json.encode(catalog))) > 0.99 * LARGEST_SCHEMA:
        raise NudgeError(
            f"The items' ids, titles and words take {size // 10**6} MB; a model file holds "
            f"{LARGEST_SCHEMA // 10**6}.",
            "Use shorter ids, or ignore the column of titles.",
            options={"ignore": None},
            cause="model too large",
        )


def save(state: RecommenderState, path: str | os.PathLike[str]) -> None:
    schema = msgspec.json.encode(_Schema(state.roles, state.catalog, state.recency, state.summary))
    net = state.net
    tensors = {
        "vectors": net.vectors,
        "feature_vectors": net.feature_vectors,
        "priors": net.priors,
        "companions.counts": net.companions.counts,
        "companions.items": net.companions.columns,
        "companions.weights": net.companions.values,
        "likes": state.n_likes,
    }
    with replacing(path) as draft:
        draft.write_bytes(packed(schema, tensors, KIND))


def _rebuild(schema: _Schema, tensors: Mapping[str, np.ndarray]) -> RecommenderState:
    parts = (tensors[f"companions.{part}"] for part in ("counts", "items", "weights"))
    layer, catalog, n_likes = Ragged.of(*parts), schema.catalog, tensors["likes"]
    net = RankingNet(tensors["vectors"], layer, tensors["priors"], tensors["feature_vectors"])
    if catalog.encoder:
        catalog.encoder.check()
    insist(net.is_consistent(), "its weights do not match each other")
    insist(
        0 < net.n_items == len(catalog.ids)
        and n_likes.shape == (net.n_items,)
        and len(catalog.titles) == (net.n_items if catalog.title else 0)
        and len(net.feature_vectors) == catalog.n_features,
        "its schema does not match its weights",
    )
    insist(schema.recency >= 0 and n_likes.min() >= 0 < n_likes.max(), "a count is impossible")
    return RecommenderState(schema.roles, catalog, net, n_likes, schema.recency, schema.summary)


def load_state(path: str | os.PathLike[str]) -> RecommenderState:
    with opened(path, KIND) as (_, schema, tensors):
        return _rebuild(msgspec.json.decode(schema, type=_Schema), tensors)
