"""An exposure as a line of the direct path: its logarithm, which is added to the logit."""

from collections.abc import Sequence

import numpy as np

from nudgenet.engine import Scale
from nudgenet.features.extrapolation import Line
from nudgenet.targets import Target

_REACH = 1e30  # Times the average, either way. The link's own limits come far sooner.
_BRIEF = 0.2  # Of the average.


def exposure_line(scales: Sequence[Scale], series: np.ndarray) -> Line | None:
    """It is zero at the average exposure. series : (n_series, n_rows), with no gaps"""
    for index, scale in enumerate(scales):
        if scale.role == "exposure":
            usual = float(series[index].mean())
            return Line(index, usual / _REACH, usual * _REACH, True, float(np.log(usual)), 1.0)
    return None


def at_usual_exposure(
    target: Target, actual: np.ndarray, line: Line, exposures: np.ndarray
) -> np.ndarray:
    """What each row's value would have been, so that patterns are found in rates."""
    shares = exposures / np.exp(line.center)
    if target.takes_lines(actual):
        return actual / shares
    return actual / np.maximum(shares, _BRIEF)  # Or one claim in a day would outweigh the rest.
