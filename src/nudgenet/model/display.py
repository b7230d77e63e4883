"""Numbers, scores and columns as people read them: in a terminal, a notebook or a report."""

import json
from typing import TYPE_CHECKING

from nudgenet.phrasing import count_of, readable

if TYPE_CHECKING:  # The commands import this file, and `--help` must not load NumPy.
    from nudgenet.model.provenance import Provenance
    from nudgenet.model.state import ModelState

SCORE_NAMES = {
    "rmse": "RMSE",
    "mse": "MSE",
    "mae": "MAE",
    "huber": "Huber",
    "r2": "R2",
    "median_percent_error": "median error, %",
    "deviance": "deviance",
    "pinball": "pinball loss",
    "share_below": "share below",
    "bias": "bias",
    "coverage": "coverage",
    "log_loss": "log loss",
    "accuracy": "accuracy",
    "auc": "AUC",
    "average_precision": "average precision",
    "brier": "Brier score",
    "cost": "cost per row",
}
# MSE, Huber and deviance are in units that mean little at a glance. Guessing has no bias.
_MINOR_SCORES = ("mse", "huber", "deviance", "bias")
MAIN_SCORES = {name: label for name, label in SCORE_NAMES.items() if name not in _MINOR_SCORES}


_MOST_LISTED = 40


def rounded(name: str, score: float) -> float:
    """Guessing has an R2 of nearly 0, which would otherwise be shown as -9.132e-06."""
    return round(score, 3) + 0.0 if name == "r2" else score


def headline(model: "ModelState") -> str:
    networks, n_rows = count_of(len(model.members), "network"), model.summary.n_rows
    n_weights = count_of(sum(net.n_weights for net in model.members), "weight")
    return f"{networks} with {n_weights}, trained on {count_of(n_rows, 'row')}"


def column_notes(model: "ModelState") -> list[tuple[str, str, str]]:
    """Each column's name, what it was read as, and a note: targets, inputs, then those left out."""
    return [
        *((each.name, f"target: {each.kind}", each.describe()) for each in model.targets),
        *((each.name, each.kind, each.describe()) for each in model.encoder.columns),
        *((name, "left out", why) for name, why in model.summary.left_out.items()),
    ]


def stored_values(model: "ModelState") -> dict[str, str]:
    """The columns of which the model's file holds real values, each with a few words on which."""
    classes = {
        each.name: count_of(len(each.labels), "class", "classes")
        for each in model.targets
        if each.labels
    }
    return classes | model.encoder.stored_values()


def privacy_note(model: "ModelState") -> str:
    stored = [f"{readable(name)} ({what})" for name, what in stored_values(model).items()]
    if len(stored) > _MOST_LISTED:
        stored[_MOST_LISTED:] = [f"and {count_of(len(stored) - _MOST_LISTED, 'more column')}"]
    return f"The model file holds no rows, but it does hold values of: {', '.join(stored)}."


def time_note(model: "ModelState") -> str:
    """For a model with a time column."""
    note = f"{readable(model.summary.time)} is the rows' time, and its trend is carried on."
    if not model.summary.later:
        return f"{note} It was not checked on later rows."
    rows = count_of(max(each.n_rows for each in model.summary.later.values()), "row")
    return (
        f"{note} The scores on later rows are for the latest {rows}, predicted from those before."
    )


def provenance_notes(run: "Provenance | None") -> list[tuple[str, str]]:
    """How a model was made, and then each model that it was trained on from, latest first."""
    if run is None:
        return [("made by", "a version of nudgenet that kept no record")]
    options = (f"{name}={json.dumps(own, ensure_ascii=False)}" for name, own in run.options.items())
    how = ", cut short" * run.is_cut_short + ", with a tuned recipe" * run.is_tuned
    notes = [
        ("made by", f"nudgenet {run.version}, seed {run.seed}{how}"),
        ("options", ", ".join(options)),
        ("table", run.digest or "no digest: it was very short, or time ran out"),
    ]
    for earlier in reversed(run.earlier):
        (_, made_by), *rest = provenance_notes(earlier)
        notes += [("started from", made_by), *rest]
    return notes
