"""A lesson on doing well on rows that the network has never seen."""

import numpy as np

from nudgenet import losses
from nudgenet.errors import NudgeError
from nudgenet.examples.lessons.records import Figures, Lesson, Part, plain
from nudgenet.network import Network

_N_STUDIED, _N_TRIVIA, _PASSES = 12, 12, (0, 1, 2, 4, 8, 16, 32, 64)


def _study(net: Network, films: np.ndarray, ratings: np.ndarray, rate: float) -> None:
    for film, rating in zip(films, ratings, strict=True):
        net.step(film, [rating], rate)


def _error(net: Network, films: np.ndarray, ratings: np.ndarray) -> float:
    return round(losses.mse(net.predict(films), ratings), 2)


def _memorising(rate: float) -> list[tuple[int, float, float]]:
    rng = np.random.default_rng(0)
    films = rng.normal(size=(500, 1 + _N_TRIVIA)) * ([2] + [1] * _N_TRIVIA)
    ratings = films[:, 0] + rng.normal(size=500)
    studied, new = ((films[rows], ratings[rows]) for rows in np.s_[:_N_STUDIED, _N_STUDIED:])
    net, rows = Network.from_weights([[[0] * (1 + _N_TRIVIA)]]), []
    for n_passes in range(_PASSES[-1] + 1):
        if n_passes in _PASSES:
            rows.append((n_passes, _error(net, *studied), _error(net, *new)))
        _study(net, *studied, rate)
    return rows


def _sheltered(rate: float) -> list[tuple[str, float, float, float]]:
    critics, audience = np.random.default_rng(0).normal(0, 2, (2, 200))
    varied, rows = np.column_stack([critics, audience]), []
    for name, films in (("always agree", varied[:, [1, 1]]), ("often differ", varied)):
        net = Network.from_weights([[[0, 0]]])
        _study(net, films[:100], audience[:100], rate)
        on_critics, on_audience = net.weights[0][0].round(2)
        rows.append((name, on_critics, on_audience, _error(net, varied[100:], audience[100:])))
    return rows


def overfitting(rate: float = 0.03) -> Lesson:
    """Learning by heart, and why training data must be varied"""
    curve = _memorising(rate)
    if curve[-1][1] > curve[0][1]:
        raise NudgeError(f"At a rate of {rate:g} training diverges on these films. Try 0.05.")
    n_passes, _, lowest = min(curve, key=lambda row: row[2])
    parts: list[Part] = [
        f"A network studies your ratings of {_N_STUDIED} synthetic films. One input matters: the "
        f"critics' score. The other {_N_TRIVIA} are trivia, such as the length of the title. Your "
        "ratings also swing with your mood, which no input records.",
        "After each pass over those films, we measure its error on them, and on new ones.",
        Figures(["passes", "studied films", "new films"], curve, bars="new films"),
        f"On new films it did best at pass {n_passes}, with an error of {plain(lowest)}. A network "
        "learns the real pattern first. Left to run, it explains your moods by the trivia, and "
        "gets better at the films it knows while getting worse at all others. That is overfitting.",
        "The studied films cannot reveal it. So nudgenet holds some rows out of training, and "
        "lets those choose when to stop.",
        "More rows help, but only if they differ. Suppose that you always side with the audience. "
        "Two networks each study 100 films, but one sees only films on which critics and audience "
        "agree. Here are the weights that they learn, and their errors on new films.",
        Figures(["in training, they", "critics", "audience", "error"], _sheltered(rate)),
        "The first had no way to tell whom you follow, so it split the credit. No amount of the "
        "same would cure that. A network can only learn a difference that its data shows.",
    ]
    python = f"""
        import numpy as np
        from nudgenet import Network, losses

        rng = np.random.default_rng(0)
        films = rng.normal(size=(500, {1 + _N_TRIVIA})) * ([2] + [1] * {_N_TRIVIA})
        ratings = films[:, 0] + rng.normal(size=500)
        net = Network.from_weights([[[0] * {1 + _N_TRIVIA}]])
        for passes in range({_PASSES[-1] + 1}):
            if passes in {_PASSES}:
                studied = losses.mse(net.predict(films[:{_N_STUDIED}]), ratings[:{_N_STUDIED}])
                new = losses.mse(net.predict(films[{_N_STUDIED}:]), ratings[{_N_STUDIED}:])
                print(passes, round(studied, 2), round(new, 2))
            for row in range({_N_STUDIED}):
                net.step(films[row], [ratings[row]], learning_rate={rate})
    """
    return Lesson("Overfitting", parts, python, {"rate": 0.005})
