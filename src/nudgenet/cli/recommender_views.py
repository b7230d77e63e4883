"""A recommender and its scores, on the terminal."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from nudgenet.cli.output import console, grid
from nudgenet.cli.views import show_provenance
from nudgenet.phrasing import count_of

if TYPE_CHECKING:
    from nudgenet.recommending.recommender import Recommender


def show_lists_scores(scores: Mapping[str, Any], popular: Mapping[str, float], top: int) -> None:
    labels = {"ndcg": f"NDCG@{top}", "recall": f"recall@{top}", "coverage": "catalogue coverage"}
    rows = [
        (label, round(scores[name], 4), round(popular[name], 4)) for name, label in labels.items()
    ]
    console().print(grid(["score", "recommender", "most popular"], rows))


def recommender_record(model: "Recommender") -> dict[str, Any]:
    import msgspec

    roles, encoder = model.roles, model.catalog.encoder
    return {
        "user": roles.user,
        "item": roles.item,
        "rating": {roles.feedback.name: roles.feedback.describe()} if roles.feedback else None,
        "time": roles.time,
        "n_items": model.net.n_items,
        "title": model.catalog.title,
        "inputs": {column.name: column.kind for column in encoder.columns} if encoder else {},
        "hidden_units": model.net.width,
        **msgspec.to_builtins(model.summary),
    }


def show_recommender(model: "Recommender") -> None:
    from nudgenet.recommending.selection import TOP

    screen, summary, roles, catalog = console(), model.summary, model.roles, model.catalog
    screen.print(
        f"A recommender of {count_of(model.net.n_items, 'item')}, from "
        f"{count_of(summary.n_choices, 'choice')} by {count_of(summary.n_users, 'user')}",
        style="bold",
    )
    rows = [(roles.user, "user", "not kept"), (roles.item, "item", "")]
    if roles.feedback:
        rows.append((roles.feedback.name, roles.feedback.kind, roles.feedback.describe()))
    if roles.time:
        rows.append((roles.time, "time", "recent choices count for more" * (model.recency > 0)))
    if catalog.title:
        rows.append((catalog.title, "title", "kept, to name the items"))
    if catalog.encoder:
        rows += [(each.name, each.kind, each.describe()) for each in catalog.encoder.columns]
    screen.print(grid(["column", "read as", "notes"], rows))
    if held := summary.validation:
        which = "the latest choices" if summary.by_time else "held-out choices"
        screen.print(f"\nOn {which} of {count_of(held.n_users, 'user')}", style="bold")
        show_lists_scores(held.scores, held.popular, TOP)
    show_provenance(summary.provenance)
