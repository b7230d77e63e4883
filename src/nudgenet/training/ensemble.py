"""The members that a model averages: the selected recipes, refitted on every row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nudgenet.data.dataset import Dataset
from nudgenet.data.folds import Fold, Splits
from nudgenet.engine import Net
from nudgenet.model.summary import FoundPair, History
from nudgenet.runtime.runner import Runner
from nudgenet.targets import heads_of
from nudgenet.training.inputs.choice import EVERY_COLUMN, InputChoice, agreed
from nudgenet.training.inputs.pairs import named
from nudgenet.training.levels import set_levels
from nudgenet.training.member import Member
from nudgenet.training.plan import Plan
from nudgenet.training.recipe import Recipe
from nudgenet.training.rounds import select
from nudgenet.training.selection import (
    Candidate,
    HeldOut,
    held_out_rows,
    with_close_fits,
    with_ensemble_weights,
)
from nudgenet.training.spreads import (
    credit_averaging,
    noise_left,
    normalize_spreads,
    normalized_average,
)

_LEAST_WEIGHT = 0.15  # Of the best's. Below this a recipe costs more at prediction than it adds.
_FOLD_MEMBER_VOTE = 0.7  # Against a refit member's 1, for having seen fewer rows.
_REFITS_TO_SPARE_ONE = 4


@dataclass(frozen=True)
class Ensemble:
    nets: list[Net]
    shares: list[float]
    history: list[History]
    held_out_rows: np.ndarray
    held_out_outputs: np.ndarray  # Each row's, from networks that never trained on it.
    recipes: Sequence[Recipe] = ()  # Those chosen, in proportion.
    choice: InputChoice = EVERY_COLUMN  # Of the weightiest.
    pairs: tuple[FoundPair, ...] = ()  # With those that the networks then learned without a grid.


def finished_net(member: Member, dataset: Dataset) -> Net:
    """Its best network, without label smoothing and with its spreads normalised."""
    normalize_spreads(net := member.best.with_heads(heads_of(dataset.targets)), dataset)
    return net


def selection_folds(plan: Plan, splits: Splits) -> list[Fold]:
    return [splits.fold(index) for index in range(min(plan.n_folds, splits.n_folds))]


def _selection_part(plan: Plan) -> float:
    """The share of the job that comes before refitting, if every round is run."""
    n_members = 2 * plan.n_finalists * plan.n_folds
    return (1 - plan.backtest_part) * n_members / (n_members + plan.n_refits)


def _selected(candidates: list[Candidate], plan: Plan, held_out: HeldOut) -> list[Candidate]:
    """The best first."""
    close = [each for each in candidates if each.recipe.fits_closely]
    usual = [each for each in candidates if not each.recipe.fits_closely]
    usual = sorted(with_ensemble_weights(usual, held_out), key=lambda each: -each.weight)
    if plan.n_members and plan.keeps_fold_members:  # All must stay, so all must count.
        kept = usual[: plan.n_members - plan.n_refits]
        return [replace(each, weight=max(each.weight, _LEAST_WEIGHT / 4)) for each in kept]
    least, most = _LEAST_WEIGHT * usual[0].weight, max(plan.n_refits, plan.n_finalists)
    return with_close_fits([each for each in usual[:most] if each.weight >= least], close, held_out)


def _allocation(weights: list[float], n_refits: int) -> list[int]:
    """The candidate for each refit, in proportion to weight (the Sainte-Laguë method)."""
    chosen: list[int] = []
    for _ in range(n_refits):
        chosen.append(
            max(range(len(weights)), key=lambda i: weights[i] / (2 * chosen.count(i) + 1))
        )
    return chosen


def _member_weights(
    candidates: list[Candidate],
    refits: dict[Member, int],
    keeps_fold_members: bool,
    most: int | None,
) -> dict[Member, float]:
    """Each candidate's weight, shared among its members. `refits` gives each one's candidate."""
    weights: dict[Member, float] = {}
    for index, candidate in enumerate(candidates):
        votes = {member: 1.0 for member, own in refits.items() if own == index}
        votes |= {member: _FOLD_MEMBER_VOTE for member in candidate.members if keeps_fold_members}
        total = sum(votes.values())
        weights |= {member: candidate.weight * vote / total for member, vote in votes.items()}
    for spare in sorted(weights, key=weights.__getitem__)[: -(most or len(weights))]:
        del weights[spare]
    return weights


def _outputs_with_twin(
    candidates: list[Candidate],
    twin: Member,
    index: int,
    model_weights: list[float],
    held_out: Dataset,
) -> np.ndarray:
    """The held-out outputs, where a second member takes half the weight of candidate `index`."""
    outputs = [*(each.outputs for each in candidates), twin.best_outputs]
    weights = [each.weight for each in candidates]
    weights[index] /= 2
    weights.append(weights[index])
    average = normalized_average(outputs, weights, held_out.targets)
    removed = noise_left(weights) - noise_left(model_weights)
    credit_averaging(average, outputs[index] - outputs[-1], removed, held_out)
    return average


def _fold_members_apart(candidate: Candidate, folds: list[Fold]) -> np.ndarray:
    """For the held-out rows, how far each fold's member is from the fold before's."""
    others = [candidate.members[-1], *candidate.members[:-1]]
    outputs = [
        other.best.predict(fold.held_out.examples.inputs, fold.held_out.rows)
        for other, fold in zip(others, folds, strict=True)
    ]
    return candidate.outputs - np.concatenate(outputs)


def refit(
    candidates: list[Candidate], plan: Plan, splits: Splits, seed: int, runner: Runner
) -> Ensemble:
    """Train the best recipes again. Their fold members stand in if there is no time to."""
    dataset, folds = splits.dataset, selection_folds(plan, splits)
    pairs = max((each.choices[0].pairs for each in candidates), key=len)
    candidates = _selected(candidates, plan, HeldOut(folds, dataset))
    allocation = _allocation([each.weight for each in candidates], plan.n_refits)
    recipes = [plan.refit_recipe(each.recipe, each.best_epoch) for each in candidates]
    own_folds = [splits.whole()] * len(allocation)
    # One network errs more than an average does, so a lone winner's errors would make intervals
    # too wide. Where there are enough refits, the first is a held-out member instead.
    holds_one_out = (
        plan.keeps_fold_members and plan.validation > 0 and len(allocation) >= _REFITS_TO_SPARE_ONE
    )
    if holds_one_out:
        own_folds[0] = folds[0]
    members = [
        Member(
            recipes[chosen],
            dataset.schema,
            fold.n_training_rows,
            (seed, 1, index),
            choice=agreed(candidates[chosen].choices),
        )
        for index, (chosen, fold) in enumerate(zip(allocation, own_folds, strict=True))
        if runner.has_time
    ]
    members = runner.run(
        members,
        own_folds[: len(members)],
        1 - plan.backtest_part - runner.done,
        True,
    )
    refits = {each: own for each, own in zip(members, allocation, strict=False) if each.is_finished}
    keeps_fold_members = plan.keeps_fold_members or len(refits) < len(allocation)
    weights = _member_weights(candidates, refits, keeps_fold_members, plan.n_members)

    rows = held_out_rows(folds)
    if holds_one_out and members and members[0].is_finished:
        members[0].keep_last_epoch()
        twin = members[0], allocation[0]
        outputs = _outputs_with_twin(candidates, *twin, list(weights.values()), dataset.take(rows))
    else:
        own = [each.weight for each in candidates]
        outputs = normalized_average([each.outputs for each in candidates], own, dataset.targets)
        if not refits and len(folds) > 1:  # Each row was scored by a fifth or a half of the model.
            removed = noise_left(own) - noise_left(list(weights.values()))
            apart = _fold_members_apart(candidates[0], folds)
            credit_averaging(outputs, apart, removed, dataset.take(rows))
    rows, first = np.unique(rows, return_index=True)
    nets, outputs = [finished_net(member, dataset) for member in weights], outputs[first]
    shares = [weight / sum(weights.values()) for weight in weights.values()]
    set_levels(nets, shares, splits, rows, outputs)
    return Ensemble(
        nets,
        shares,
        [member.stopping.history for each in candidates for member in each.members],
        rows,
        outputs,
        [recipes[index] for index in _allocation([each.weight for each in candidates], 4)],
        agreed(candidates[0].choices),
        tuple(named(dataset.encoder, pair) for pair in pairs),
    )


def fit_ensemble(plan: Plan, splits: Splits, seed: int, runner: Runner) -> Ensemble:
    folds, part = selection_folds(plan, splits), _selection_part(plan)
    candidates = select(plan, folds, splits.dataset, seed, runner, part)
    return refit(candidates, plan, splits, seed, runner)
