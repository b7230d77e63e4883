"""Arrays in, arrays out. The rest of nudgenet uses the engine through these names alone."""

from nudgenet.engine.activations import ACTIVATIONS
from nudgenet.engine.layout import Curve, Examples, Inputs, Shape
from nudgenet.engine.learner import Learner, plain_groups
from nudgenet.engine.losses import Head, head_records, row_losses
from nudgenet.engine.net import Net, predict_together
from nudgenet.engine.optimizers import COLUMN, DENSE, SPARSE, WHITENED, ParameterGroup
from nudgenet.engine.scaling import SOFT_LIMIT, Scale, Scaler
from nudgenet.engine.watching import LayerStep, WatchedStep, watch_step

__all__ = [
    "ACTIVATIONS",
    "COLUMN",
    "DENSE",
    "SOFT_LIMIT",
    "SPARSE",
    "WHITENED",
    "Curve",
    "Examples",
    "Head",
    "Inputs",
    "LayerStep",
    "Learner",
    "Net",
    "ParameterGroup",
    "Scale",
    "Scaler",
    "Shape",
    "WatchedStep",
    "head_records",
    "plain_groups",
    "predict_together",
    "row_losses",
    "watch_step",
]
