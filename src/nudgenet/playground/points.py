"""Synthetic points on a plane, for a first look at what a network can learn."""

from collections.abc import Callable

import numpy as np
import polars as pl

N_POINTS, REACH = 500, 5.0

# Further inputs, worked out from x and y. The right one makes a hidden layer needless.
FEATURES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "x²": lambda x, y: x * x,
    "y²": lambda x, y: y * y,
    "x·y": lambda x, y: x * y,
    "sin x": lambda x, y: np.sin(x),
    "sin y": lambda x, y: np.sin(y),
}

_Drawn = tuple[np.ndarray, np.ndarray]  # Places, (2, N_POINTS), and an answer for each.
_IS_ORANGE = np.arange(N_POINTS) % 2 == 1


def _polar(radius: np.ndarray, angle: np.ndarray) -> np.ndarray:
    return radius * np.array([np.cos(angle), np.sin(angle)])


def _circle(rng: np.random.Generator) -> _Drawn:
    radius = np.where(_IS_ORANGE, 0.45 * rng.random(N_POINTS) ** 0.5, rng.uniform(0.7, 1, N_POINTS))
    return _polar(REACH * radius, rng.uniform(0, 2 * np.pi, N_POINTS)), _IS_ORANGE


def _xor(rng: np.random.Generator) -> _Drawn:
    signs = rng.choice([-1, 1], (2, N_POINTS))
    return signs * rng.uniform(0.3, REACH, signs.shape), signs[0] != signs[1]


def _blobs(rng: np.random.Generator) -> _Drawn:
    return rng.normal(np.where(_IS_ORANGE, 2, -2), 0.9, (2, N_POINTS)), _IS_ORANGE


def _spiral(rng: np.random.Generator) -> _Drawn:
    along = rng.uniform(0.06, 1, N_POINTS)
    return _polar(REACH * along, np.pi * (3.2 * along + _IS_ORANGE)), _IS_ORANGE


def _slope(rng: np.random.Generator) -> _Drawn:
    places = rng.uniform(-REACH, REACH, (2, N_POINTS))
    return places, places.sum(axis=0)


def _hills(rng: np.random.Generator) -> _Drawn:
    x, y = places = rng.uniform(-REACH, REACH, (2, N_POINTS))
    return places, 10 * np.cos(0.75 * x) * np.sin(0.55 * y)


PATTERNS = {
    "circle": _circle,
    "xor": _xor,
    "blobs": _blobs,
    "spiral": _spiral,
    "slope": _slope,
    "hills": _hills,
}


def points(pattern: str, noise: float = 0.0, seed: int = 0) -> pl.DataFrame:
    """x, y, the `FEATURES`, and a colour or a height. `noise`, from 0 to 1, shakes each point."""
    rng = np.random.default_rng(seed)
    places, answers = PATTERNS[pattern](rng)
    x, y = (places + rng.normal(0, 1.2 * noise, places.shape)).round(3)
    columns = {"x": x, "y": y} | {name: feature(x, y) for name, feature in FEATURES.items()}
    if answers.dtype == bool:
        return pl.DataFrame(columns | {"colour": np.where(answers, "orange", "blue")})
    return pl.DataFrame(columns | {"height": answers.round(3)})
