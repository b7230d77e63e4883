"""The kinds of target, each in its own file, behind the one interface of `Target`."""

from nudgenet.targets.base import Target, by_target, heads_of, output_slices
from nudgenet.targets.classes import MAX_CLASSES
from nudgenet.targets.inference import AnyTarget, check_class_options, fit_target
from nudgenet.targets.metrics import Scores, Tally

__all__ = [
    "MAX_CLASSES",
    "AnyTarget",
    "Scores",
    "Tally",
    "Target",
    "by_target",
    "check_class_options",
    "fit_target",
    "heads_of",
    "output_slices",
]
