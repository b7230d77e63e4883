"""The members that a model averages: the race's winners, trained again on every row."""

from dataclasses import dataclass, replace

import numpy as np

from nudgenet.engine.layout import Inputs
from nudgenet.engine.net import Net
from nudgenet.model.summary import History
from nudgenet.model.targets import heads_of
from nudgenet.settings import Settings
from nudgenet.training.material import Material
from nudgenet.training.member import Member
from nudgenet.training.plan import Plan, make_plan
from nudgenet.training.race import Entry, held_out_rows, race
from nudgenet.training.running import Runner
from nudgenet.training.splits import Splitter

_LEAST_TRUST = 0.06  # Below this a recipe costs more at prediction than it adds.
_RACER_VOTE = 0.7  # Against a finalist's 1, for having seen fewer rows.
_LEVELLING_ROWS = 512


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


def _spread_outputs(material: Material) -> list[int]:
    losses = [head.loss for head in heads_of(material.targets) for _ in range(head.width)]
    return [output for output, loss in enumerate(losses) if loss == "spread"]


def _finished_net(member: Member, material: Material, sample: Inputs) -> Net:
    """Spreads are learned from training errors, whose level differs by member: it is set to 1."""
    shape = replace(member.best.shape, heads=heads_of(material.targets))
    net = Net.from_layers(shape, member.best.layers)
    if spreads := _spread_outputs(material):
        net.layers[-1].bias[spreads] -= np.log(net.predict(sample)[:, spreads]).mean(axis=0)
    return net


def _held_out_outputs(entries: list[Entry], material: Material) -> np.ndarray:
    """The entries' outputs, levelled as their networks are, and averaged by trust."""
    levelled = [entry.outputs.astype(np.float64) for entry in entries]
    spreads = _spread_outputs(material)
    for outputs in levelled:
        if len(outputs):
            outputs[:, spreads] /= np.exp(np.log(outputs[:, spreads]).mean(axis=0))
    return np.average(levelled, axis=0, weights=[entry.trust for entry in entries])


def _trusted(entries: list[Entry], plan: Plan) -> list[Entry]:
    if plan.n_members and plan.keeps_racers:  # All must stay, so all must count for something.
        return [replace(entry, trust=max(entry.trust, _LEAST_TRUST / 4)) for entry in entries]
    return [entry for entry in entries if entry.trust >= _LEAST_TRUST]


def follow(
    plan: Plan, material: Material, splitter: Splitter, seed: int, runner: Runner
) -> Ensemble:
    folds = [splitter.fold(index) for index in range(min(plan.n_folds, splitter.n_folds))]
    n_racers = len(plan.recipes) * len(folds)
    race_part = n_racers / (n_racers + plan.n_finalists)
    entries = _trusted(race(plan.recipes, folds, material, seed, runner, race_part), plan)

    whole = splitter.whole()
    seats = _seats([entry.trust for entry in entries], plan.n_finalists)
    starters = [
        Member(
            entries[seat].recipe,
            material.encoder,
            material.targets,
            whole.n_training_rows,
            (seed, 1, index),
            entries[seat].best_epoch,
        )
        for index, seat in enumerate(seats)
    ]
    finalists = runner.run(starters, [whole] * len(starters), 1 - race_part)

    sample = material.examples.inputs.take(
        slice(None, None, 1 + material.n_rows // _LEVELLING_ROWS)
    )
    nets, shares = [], []
    for index, entry in enumerate(entries):
        votes = [(each, 1.0) for each, seat in zip(finalists, seats, strict=True) if seat == index]
        votes += [(racer, _RACER_VOTE) for racer in entry.racers if plan.keeps_racers]
        for member, vote in votes:
            nets.append(_finished_net(member, material, sample))
            shares.append(entry.trust * vote / sum(vote for _, vote in votes))

    rows, first = np.unique(held_out_rows(folds), return_index=True)
    return Ensemble(
        nets,
        [share / sum(shares) for share in shares],
        [racer.history for entry in entries for racer in entry.racers],
        rows,
        _held_out_outputs(entries, material)[first],
    )


def grow(material: Material, settings: Settings, runner: Runner) -> Ensemble:
    """Train the ensemble that the settings ask for, on a table held in memory."""
    plan = make_plan(material, material.n_rows, settings)
    splitter = Splitter(material, plan.validation, settings.seed)
    return follow(plan, material, splitter, settings.seed, runner)
