"""Training candidates, choosing among them, and training the chosen again on every choice."""

from collections.abc import Sequence

from nudgenet.engine import RankingNet, RankingStart
from nudgenet.recommending.member import Member
from nudgenet.recommending.plan import Plan
from nudgenet.recommending.selection import HeldOut, Tuning, contenders, tune
from nudgenet.runtime.runner import Runner


def fit_ensemble(
    plan: Plan,
    start: RankingStart,
    whole: RankingStart,
    held_out: HeldOut | None,
    seed: int,
    runner: Runner,
) -> tuple[RankingNet, Tuning]:
    """Candidates train from `start`, and refits from `whole`, which holds nothing out.

    The refits are averaged, unless time ran so short that the candidates trained for longer.
    """

    def refits_of(chosen: Sequence[int]) -> list[Member]:
        recipes = [plan.refits[chosen[at % len(chosen)]] for at in range(plan.n_refits)]
        return [Member(recipe, whole, (seed, 1, at)) for at, recipe in enumerate(recipes)]

    def score(_: None, member: Member) -> tuple[RankingNet, Tuning]:
        net = member.net(start)
        return net, tune(held_out, net)

    n_lists = held_out.n_lists if held_out else 0
    candidates = [
        Member(each, start, (seed, 0, at), n_lists) for at, each in enumerate(plan.candidates)
    ]
    n_candidates = len(candidates)
    refits = refits_of([0]) if n_candidates == 1 else []  # With no choice to wait for.
    trial_steps, refit_steps = n_candidates * plan.candidates[0].n_steps, plan.refits[0].n_steps
    part = 1.0 if refits else trial_steps / (trial_steps + plan.n_refits * refit_steps)
    runner.run(candidates + refits, [start] * n_candidates + [whole] * len(refits), part)
    nets, tunings = zip(*runner.workers.map_together(score, None, candidates), strict=True)
    can_refit = runner.has_time and not runner.is_cut_short
    chosen = contenders(tunings)[: None if can_refit else 1]
    kept, n_trained = [nets[at] for at in chosen], candidates[chosen[0]].schedule.rows_done
    del candidates, nets
    tuning = tunings[chosen[0]] if len(kept) == 1 else tune(held_out, RankingNet.average(kept))

    if can_refit and not refits and runner.has_time:
        refits = refits_of(chosen)
        runner.run(refits, [whole] * len(refits), 1 - part)
    refitted = [each.net(whole) for each in refits if each.schedule.rows_done >= n_trained]
    nets_kept = refitted if len(refitted) > 1 else refitted + kept  # One alone gains from company.
    return RankingNet.average(nets_kept).with_gain(tuning.gain), tuning
