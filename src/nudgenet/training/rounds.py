"""Selection in rounds, each longer than the last, for as long as the held-out rows gain by it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nudgenet.data.dataset import Dataset
from nudgenet.data.folds import Fold
from nudgenet.runtime.runner import Runner
from nudgenet.targets.significance import CLEARLY, paired_gain
from nudgenet.training.inputs.choice import InputChoice, InputSurvey
from nudgenet.training.plan import Plan
from nudgenet.training.recipe import Recipe
from nudgenet.training.selection import Candidate, HeldOut, fit_candidates, with_ensemble_weights

# The share of the held-out loss that the second round, and each later one, must save for another to
# follow. With less, the next mostly overfits. Past so many rows, smaller savings carry on.
_SECOND_MUST_SAVE, _LATER_MUST_SAVE, _ROWS = 0.02, 0.1, 15_000
# Where the pilots leave less of the loss of guessing, the third round often gains though the second
# did not.
_NOISY = 0.6
_TOO_NOISY_TO_OVERFIT = 0.75
_CLOSE = 0.1  # Of the best candidate's weight.


def _best(candidates: Sequence[Candidate]) -> Candidate:
    return min(candidates, key=lambda candidate: candidate.loss)


def _loss_of_best_two(candidates: Sequence[Candidate], held_out: HeldOut) -> float:
    """Of their average. One network's own noise would hide what a round gains."""
    best = sorted(candidates, key=lambda candidate: candidate.loss)[:2]
    losses = held_out.losses(np.mean([each.outputs for each in best], axis=0))
    return float(losses.sum()) / max(len(losses), 1)


def _least_saving(plan: Plan, index: int, n_rows: int) -> float:
    share = _SECOND_MUST_SAVE if index == 1 else _LATER_MUST_SAVE
    return share * min(_ROWS / n_rows, 1) ** 0.6 / plan.thoroughness


def _finalists(latest: Sequence[Candidate], plan: Plan, held_out: HeldOut) -> list[int]:
    """Those that go on to the next round: in twos, so that no thread of a pair stands idle."""
    weights = np.array([each.weight for each in with_ensemble_weights(latest, held_out)])
    n_close = np.count_nonzero(weights > _CLOSE * weights.max())
    order = np.lexsort(np.array([[each.loss for each in latest], -weights]))
    return order[: max(plan.n_finalists, n_close + n_close % 2)].tolist()


def _revised(surveys: list[InputSurvey], pilots: Sequence[Candidate]) -> list[InputChoice]:
    """Pairs are sought in the first fold. Screening ends if the pilot without it clearly won."""
    pilot, screened = pilots[0], _best([each for each in pilots if each.recipe.screens])
    choices = [
        survey.revised(choice, member.best, seeks_pairs=not index)
        for index, (survey, choice, member) in enumerate(
            zip(surveys, pilot.choices, pilot.members, strict=True)
        )
    ]
    if paired_gain(_best(pilots).losses, screened.losses) > CLEARLY:
        choices = [replace(each, unused=frozenset()) for each in choices]
    return [each.with_pairs(choices[0].pairs) for each in choices]


def select(
    plan: Plan, folds: list[Fold], dataset: Dataset, seed: int, runner: Runner, part: float
) -> list[Candidate]:
    """The candidates of every round that was run. Together they are at most `part` of the job."""
    surveys = [InputSurvey(dataset.schema, fold) for fold in folds]
    choices = [survey.screened() for survey in surveys]
    held_out = HeldOut(folds, dataset)
    lengths = [recipes[0].epochs ** 0.5 for recipes in plan.rounds]

    def fit(index: int, recipes: Sequence[Recipe]) -> list[Candidate]:
        share = part * lengths[index] / sum(lengths)
        return fit_candidates(recipes, choices, folds, dataset, (seed, 0, index), runner, share)

    pilots = candidates = latest = fit(0, plan.rounds[0])
    places = list(range(len(plan.rounds[-1]) - plan.has_reserve))
    for index in range(1, len(plan.rounds)):
        before = _loss_of_best_two(candidates, held_out)
        noise = held_out.unexplained(before)
        if not runner.has_time or (plan.stops_if_noisy and noise > _NOISY):
            break
        if index == 1:
            choices = _revised(surveys, pilots)
            if plan.has_reserve and noise >= _NOISY:  # It takes the place of the worst.
                places[int(np.argmax([each.loss for each in pilots]))] = len(places)
        elif index == 2 and (plain := [each for each in latest if not each.recipe.has_grids]):
            pairs = surveys[0].still_missed(choices[0].pairs, plain[0].members[0].best)
            choices = [each.with_pairs(pairs) for each in choices]
        latest = fit(index, [plan.rounds[index][at] for at in places])
        candidates = latest if index == 1 and plan.discards_pilots else candidates + latest
        least = _least_saving(plan, index, folds[0].n_training_rows) * abs(before)
        has_gained = before - _loss_of_best_two(latest, held_out) > least
        if not (has_gained or (index == 1 and noise < _NOISY)):
            break
        places = [places[at] for at in _finalists(latest, plan, held_out)]
    if plan.close_fits and index < (last := len(plan.rounds) - 1) and runner.has_time:
        noise = held_out.unexplained(_best(candidates).loss)
        if noise < _TOO_NOISY_TO_OVERFIT:
            return candidates + fit(last, plan.close_fits)
    return candidates
