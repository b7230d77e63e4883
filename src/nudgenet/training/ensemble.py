"""The members that a model averages: the race's winners, trained again on every row."""

from dataclasses import dataclass, replace

import numpy as np

from nudgenet.data.dataset import Dataset
from nudgenet.data.splits import Fold, Splits
from nudgenet.engine import Net
from nudgenet.model.summary import History
from nudgenet.runtime.runner import Runner
from nudgenet.targets.kinds import heads_of
from nudgenet.training.member import Member
from nudgenet.training.plan import Plan
from nudgenet.training.selection import Entry, held_out_rows, race, with_trust

_LEAST_TRUST = 0.06  # Below this a recipe costs more at prediction than it adds.
_RACER_VOTE = 0.7  # Against a finalist's 1, for having seen fewer rows.
_FINALISTS_TO_SPARE_ONE = 4
_LEVELLING_ROWS = 512
_SPREAD_POWER = 1.2  # Hard rows are the most overfitted, so training errors understate them most.


@dataclass(frozen=True)
class Ensemble:
    nets: list[Net]
    shares: list[float]
    history: list[History]
    held_out_rows: np.ndarray
    held_out_outputs: np.ndarray  # Each row's, from networks that never trained on it.


def _seats(trust: list[float], n_seats: int) -> list[int]:
    """Whose recipe each finalist follows, in proportion to trust (the Sainte-Laguë method)."""
    seats: list[int] = []
    for _ in range(n_seats):
        seats.append(max(range(len(trust)), key=lambda i: trust[i] / (2 * seats.count(i) + 1)))
    return seats


def _spread_outputs(dataset: Dataset) -> list[int]:
    losses = [head.loss for head in heads_of(dataset.targets) for _ in range(head.width)]
    return [output for output, loss in enumerate(losses) if loss == "spread"]


def finished_nets(members: list[Member], dataset: Dataset) -> list[Net]:
    """Spreads are learned from training errors, whose level differs by member: it is set to 1."""
    spaced = slice(None, None, 1 + dataset.n_rows // _LEVELLING_ROWS)
    sample, heads = dataset.examples.inputs.take(spaced), heads_of(dataset.targets)
    nets = [Net.from_layers(replace(m.best.shape, heads=heads), m.best.layers) for m in members]
    if spreads := _spread_outputs(dataset):
        for net in nets:
            net.layers[-1].weights[:, spreads] *= _SPREAD_POWER
            net.layers[-1].bias[spreads] -= np.log(net.predict(sample)[:, spreads]).mean(axis=0)
    return nets


def levelled(outputs: list[np.ndarray], shares: list[float], dataset: Dataset) -> np.ndarray:
    """The average of held-out outputs, each levelled as its network is."""
    stacked, spreads = np.array(outputs, np.float64), _spread_outputs(dataset)
    if stacked.size:
        stacked[..., spreads] **= _SPREAD_POWER
        stacked[..., spreads] /= np.exp(np.log(stacked[..., spreads]).mean(axis=1, keepdims=True))
    return np.average(stacked, axis=0, weights=shares)


def _concentration(shares: list[float]) -> float:
    """How much of one network's own noise is left in an average with these shares."""
    return sum(share**2 for share in shares) / sum(shares) ** 2


def _outputs_with_witness(
    entries: list[Entry],
    witness: Member,
    seat: int,
    shares: list[float],
    dataset: Dataset,
    rows: np.ndarray,
) -> np.ndarray:
    """The held-out outputs, where a finalist takes half the trust of the entry at `seat`.

    How those two differ measures one network's noise. The spreads are raised by as much of it as
    a model with these `shares` averages away, which narrows the intervals that they size.
    """
    outputs = [*(entry.outputs for entry in entries), witness.held_out_outputs[witness.best_epoch]]
    trust = [entry.trust for entry in entries]
    trust[seat] /= 2
    trust.append(trust[seat])
    together, apart = levelled(outputs, trust, dataset), outputs[seat] - outputs[-1]

    gone, examples = _concentration(trust) - _concentration(shares), dataset.examples
    numbers = [head.target for head in heads_of(dataset.targets) if head.loss == "spread"]
    for target, spread in zip(numbers, _spread_outputs(dataset), strict=True):
        weights = examples.weights[rows, target] / together[:, spread] ** 2
        noise = weights @ apart[:, spread - 1] ** 2 / 2
        error = weights @ (together[:, spread - 1] - examples.targets[rows, target]) ** 2
        together[:, spread] /= np.clip(1 - gone * noise / (error + 1e-100), 0.7, 1) ** 0.5
    return together


def _trusted(entries: list[Entry], plan: Plan) -> list[Entry]:
    if plan.n_members and plan.keeps_racers:  # All must stay, so all must count for something.
        return [replace(entry, trust=max(entry.trust, _LEAST_TRUST / 4)) for entry in entries]
    return [entry for entry in entries if entry.trust >= _LEAST_TRUST]


def racing_folds(plan: Plan, splits: Splits) -> list[Fold]:
    return [splits.fold(index) for index in range(min(plan.n_folds, splits.n_folds))]


def _race_part(plan: Plan, folds: list[Fold]) -> float:
    n_racers = len(plan.recipes) * len(folds)
    return n_racers / (n_racers + plan.n_finalists)


def follow(plan: Plan, dataset: Dataset, splits: Splits, seed: int, runner: Runner) -> Ensemble:
    folds = racing_folds(plan, splits)
    entries = race(plan.recipes, folds, dataset, (seed, 0), runner, _race_part(plan, folds))
    return conclude(entries, plan, dataset, splits, seed, runner)


def conclude(
    entries: list[Entry], plan: Plan, dataset: Dataset, splits: Splits, seed: int, runner: Runner
) -> Ensemble:
    """Train the finalists of a race. Racers stand in for any that there is no time for."""
    entries, folds = _trusted(with_trust(entries), plan), racing_folds(plan, splits)
    seats = _seats([entry.trust for entry in entries], plan.n_finalists)
    own_folds = [splits.whole()] * len(seats)
    # One network errs more than an average does, so a lone winner's errors would make intervals
    # too wide. Where there are enough finalists, one joins it on the held-out rows.
    has_witness = (
        plan.keeps_racers and plan.validation > 0 and len(seats) >= _FINALISTS_TO_SPARE_ONE
    )
    if has_witness:
        own_folds[0] = folds[0]
    starters = [
        Member(
            entries[seat].recipe,
            dataset.encoder,
            dataset.targets,
            fold.n_training_rows,
            (seed, 1, index),
            plan.last_epoch(entries[seat].recipe, entries[seat].best_epoch),
        )
        for index, (seat, fold) in enumerate(zip(seats, own_folds, strict=True))
        if runner.has_time
    ]
    finalists = runner.run(starters, own_folds[: len(starters)], 1 - _race_part(plan, folds), True)
    seated = [pair for pair in zip(finalists, seats, strict=False) if pair[0].is_finished]
    keeps_racers = plan.keeps_racers or len(seated) < len(seats)

    shares: dict[Member, float] = {}
    for index, entry in enumerate(entries):
        votes = {each: 1.0 for each, seat in seated if seat == index}
        votes |= {racer: _RACER_VOTE for racer in entry.racers if keeps_racers}
        shares |= {each: entry.trust * vote / sum(votes.values()) for each, vote in votes.items()}
    for spare in sorted(shares, key=shares.__getitem__)[: -(plan.n_members or len(shares))]:
        del shares[spare]

    held_out, sizes = held_out_rows(folds), list(shares.values())
    if has_witness and finalists and finalists[0].is_finished:
        together = _outputs_with_witness(entries, finalists[0], seats[0], sizes, dataset, held_out)
    else:
        together = levelled([e.outputs for e in entries], [e.trust for e in entries], dataset)
    rows, first = np.unique(held_out, return_index=True)
    return Ensemble(
        finished_nets(list(shares), dataset),
        [share / sum(shares.values()) for share in shares.values()],
        [racer.history for entry in entries for racer in entry.racers],
        rows,
        together[first],
    )
