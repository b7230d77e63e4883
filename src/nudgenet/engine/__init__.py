"""Arrays in, arrays out. The rest of nudgenet uses the engine through these names alone.

To read it, begin with `step`.
"""

from nudgenet.engine.cells import leave_one_out_saving
from nudgenet.engine.cpu.sparse import Ragged
from nudgenet.engine.heads import row_gradients, row_losses
from nudgenet.engine.inputs import Examples, Inputs
from nudgenet.engine.layers.activations import ACTIVATIONS, SMELU_REACH
from nudgenet.engine.layers.curve import Curve
from nudgenet.engine.layers.direct import Direct
from nudgenet.engine.layers.grid import Axis, Grid
from nudgenet.engine.learner import Bounds, Learner
from nudgenet.engine.losses import LOSSES, Head, Loss
from nudgenet.engine.net import Net, predict_together
from nudgenet.engine.optimizers.update import ParameterGroup, plain_groups
from nudgenet.engine.ranking.learner import RankingLearner, RankingRecipe, RankingStart
from nudgenet.engine.ranking.net import RankingNet
from nudgenet.engine.ranking.tracing import trace_ranking_step
from nudgenet.engine.scaling import SOFT_LIMIT, Scale, Scaler, soft_clip
from nudgenet.engine.shape import Shape
from nudgenet.engine.tracing import DirectStep, LayerStep, TracedStep, trace_step

__all__ = [
    "ACTIVATIONS",
    "LOSSES",
    "SMELU_REACH",
    "SOFT_LIMIT",
    "Axis",
    "Bounds",
    "Curve",
    "Direct",
    "DirectStep",
    "Examples",
    "Grid",
    "Head",
    "Inputs",
    "LayerStep",
    "Learner",
    "Loss",
    "Net",
    "ParameterGroup",
    "Ragged",
    "RankingLearner",
    "RankingNet",
    "RankingRecipe",
    "RankingStart",
    "Scale",
    "Scaler",
    "Shape",
    "TracedStep",
    "leave_one_out_saving",
    "plain_groups",
    "predict_together",
    "row_gradients",
    "row_losses",
    "soft_clip",
    "trace_ranking_step",
    "trace_step",
]
