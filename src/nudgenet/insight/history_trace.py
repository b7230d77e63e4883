"""`trace` for a recommender: hide one choice, and follow the rest of that history to a nudge."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nudgenet.engine import Ragged, RankingNet, trace_ranking_step
from nudgenet.errors import NudgeError
from nudgenet.insight.rows import position_of
from nudgenet.io.tables import open_table
from nudgenet.phrasing import count_of, readable
from nudgenet.recommending.recommender import Recommender
from nudgenet.recommending.scorer import Scorer
from nudgenet.settings import read_options

_RATE, _N_SHOWN = 0.01, 5


@dataclass(frozen=True)
class Shown:
    """One choice that the network sees, and what it adds to the hidden choice's logit."""

    name: str
    value: float
    through_hidden_units: float
    as_companion: float


@dataclass(frozen=True)
class Scored:
    """logit = prior + through_hidden_units + as_companion. `delta` is the loss's slope in it."""

    name: str
    prior: float
    through_hidden_units: float
    as_companion: float
    logit: float
    probability: float
    delta: float


@dataclass(frozen=True)
class HistoryTrace:
    """`answer` is the hidden choice, and `rivals` are the other items with the highest logits."""

    row: int  # From 1.
    shown: list[Shown]  # By what they add, most first.
    hidden: np.ndarray
    answer: Scored
    rivals: list[Scored]
    loss: float
    grad_hidden: np.ndarray
    learning_rate: float
    nudge: np.ndarray  # To the answer's vector.
    new_loss: float

    def __str__(self) -> str:
        answer, unit = self.answer, int(np.abs(self.nudge).argmax())
        shown = [
            f"{each.value:8.3f}{each.through_hidden_units:14.3f}{each.as_companion:12.3f}  "
            + readable(each.name)
            for each in self.shown[:_N_SHOWN]
        ]
        scored = [
            f"{each.prior:8.3f}{each.through_hidden_units:14.3f}{each.as_companion:12.3f}"
            f"{each.logit:8.3f}{each.probability:13.2%}{each.delta:8.3f}  {readable(each.name)}"
            for each in (answer, *self.rivals)
        ]
        return "\n".join(
            [
                f"Row {self.row:,}, {readable(answer.name)}, is hidden. The network sees "
                f"{count_of(len(self.shown), 'other choice')}.",
                "",
                f"1. Predict. Each choice adds its vector to {len(self.hidden)} hidden units, and "
                "its weights to its companions.",
                "These add most to the hidden item's logit:",
                "   input  hidden units  companions",
                *shown,
                "",
                "The hidden item, and its strongest rivals:",
                "   prior  hidden units  companions   logit  probability   delta",
                *scored,
                "",
                f"2. Loss. -log({answer.probability:.4g}) = {self.loss:.4f}",
                "3. Backpropagate. A delta is the probability, less 1 for the hidden item.",
                f"   Hidden unit {unit + 1} is {self.hidden[unit]:.4f}, so the gradient of its "
                f"weight to that item is {answer.delta:.4f} x {self.hidden[unit]:.4f}.",
                f"4. Nudge. At a rate of {self.learning_rate:g}, that weight moves by "
                f"{self.nudge[unit]:+.5f}.",
                f"   With every weight nudged, the loss is {self.new_loss:.4f}.",
            ]
        )


def _hide(
    model: Recommender, history: Any, row: int | None, options: Any
) -> tuple[int, int, Ragged]:
    """The row's index, its item, and the rest of its user's history."""
    table = open_table(history, read_options(options))
    rows = model.roles.read(table)
    index = position_of("row", table.n_rows if row is None else row, table.n_rows, "its rows")
    users = rows.users.keys.codes if rows.users else np.zeros(table.n_rows, int)
    own = Scorer.of(model).histories(rows, np.where(users == users[index], 0, -1), 1)
    answer = int(model.catalog.find(rows.items.keys)[index])
    if answer not in own.likes.columns:
        raise NudgeError(
            f"Row {index + 1:,} is a dislike or an unknown item, which the network never predicts.",
            "Choose another row.",
            options={"row": None},
            cause="not a like",
            counts_rows=True,
        )
    return index, answer, own.where(own.strengths.columns != answer).inputs(model.recency)


def _parts(net: RankingNet, shown: Ragged, items: np.ndarray) -> np.ndarray:
    """(2, n_shown, n_items)"""
    return np.array(net.contributions(shown.columns, shown.values, items))


def trace_history(
    model: Recommender, history: Any, row: int | None, learning_rate: float | None, **options: Any
) -> HistoryTrace:
    """`row` is the choice to hide, from 1. It is the last, unless given."""
    index, answer, shown = _hide(model, history, row, options)
    net, rate, name_of = model.net, float(learning_rate or _RATE), model.catalog.name_of
    step = trace_ranking_step(net, shown, answer, rate)
    best = net.best(shown, _N_SHOWN).items[0, 0]
    items = np.append(answer, best[(best >= 0) & (best != answer)])
    parts, scored = _parts(net, shown, items), []
    for item, (through, direct) in zip(items, parts.sum(axis=1).T.tolist(), strict=True):
        prior, delta = float(net.priors[item]), float(step.deltas[item])
        probability = float(np.exp(-step.loss)) if item == answer else delta
        logit = prior + through + direct
        scored.append(Scored(name_of(item), prior, through, direct, logit, probability, delta))
    inputs = [
        Shown(name_of(shown.columns[at]), float(shown.values[at]), *parts[:, at, 0].tolist())
        for at in np.argsort(-parts[:, :, 0].sum(axis=0))
    ]
    return HistoryTrace(
        index + 1,
        inputs,
        step.hidden.copy(),
        scored[0],
        scored[1:],
        step.loss,
        step.grad_hidden.copy(),
        rate,
        -rate * step.grad_vectors[answer],
        trace_ranking_step(step.net, shown, answer, 0.0).loss,
    )
