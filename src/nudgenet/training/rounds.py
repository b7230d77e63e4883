"""Selection in rounds, each longer than the last, for as long as the held-out rows gain by it."""

from collections.abc import Sequence

from nudgenet.data.dataset import Dataset
from nudgenet.data.folds import Fold
from nudgenet.runtime.runner import Runner
from nudgenet.training.inputs.choice import InputChoice, InputSurvey
from nudgenet.training.plan import Plan
from nudgenet.training.selection import Candidate, fit_candidates

# The share of the held-out loss that the second round, and each later one, must save for another to
# follow. With less, the next mostly overfits. Past so many rows, smaller savings carry on.
_SECOND_MUST_SAVE, _LATER_MUST_SAVE, _ROWS = 0.05, 0.12, 15_000


def _best(candidates: Sequence[Candidate]) -> Candidate:
    return min(candidates, key=lambda candidate: candidate.loss)


def _is_still_gaining(latest: Candidate, before: Candidate, index: int, n_rows: int) -> bool:
    least = (_SECOND_MUST_SAVE if index == 1 else _LATER_MUST_SAVE) * min(_ROWS / n_rows, 1) ** 0.6
    return before.loss - latest.loss > least * abs(before.loss)


def _revised(surveys: list[InputSurvey], pilots: Sequence[Candidate]) -> list[InputChoice]:
    """The pairs are sought in the first fold alone."""
    pilot = _best([each for each in pilots if each.recipe.chooses_inputs] or pilots)
    choices = [
        survey.revised(choice, member.best, seeks_pairs=not index)
        for index, (survey, choice, member) in enumerate(
            zip(surveys, pilot.choices, pilot.members, strict=True)
        )
    ]
    return [each.with_pairs(choices[0].pairs) for each in choices]


def select(
    plan: Plan, folds: list[Fold], dataset: Dataset, seed: int, runner: Runner, part: float
) -> list[Candidate]:
    """The candidates of every round that was run. Together they are at most `part` of the job."""
    surveys = [InputSurvey(dataset.schema, fold) for fold in folds]
    choices = [survey.screened() for survey in surveys]
    lengths = [recipes[0].epochs ** 0.5 for recipes in plan.rounds]

    def fit(index: int, places: Sequence[int]) -> list[Candidate]:
        recipes, share = [plan.rounds[index][at] for at in places], lengths[index] / sum(lengths)
        return fit_candidates(
            recipes, choices, folds, dataset, (seed, 0, index), runner, part * share
        )

    pilots = candidates = latest = fit(0, range(len(plan.rounds[0])))
    places: Sequence[int] = range(len(plan.rounds[-1]))
    for index in range(1, len(plan.rounds)):
        if not runner.has_time:
            break
        if index == 1:
            choices = _revised(surveys, pilots)
        elif index == 2 and (plain := [each for each in latest if not each.recipe.chooses_inputs]):
            pairs = surveys[0].still_missed(choices[0].pairs, plain[0].members[0].best)
            choices = [each.with_pairs(pairs) for each in choices]
        before, latest = _best(candidates), fit(index, places)
        candidates = latest if index == 1 and plan.discards_pilots else candidates + latest
        if not _is_still_gaining(_best(latest), before, index, folds[0].n_training_rows):
            break
        ranked = sorted(zip(places, latest, strict=True), key=lambda each: each[1].loss)
        places = [at for at, _ in ranked[: plan.n_finalists]]
    return candidates
