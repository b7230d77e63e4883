"""Parameter groups, and the update that applies each one's rule."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nudgenet.engine.cpu.compiling import expanded, inlined, switch
from nudgenet.engine.cpu.matrix import rows_of, view
from nudgenet.engine.cpu.memory import REGION, Region, aligned, aligned_zeros
from nudgenet.engine.cpu.sparse import Sparse
from nudgenet.engine.optimizers import adamw, column, l1, sgd, whitened
from nudgenet.engine.optimizers.state import GroupState, Step
from nudgenet.engine.shape import Shape

_PLAIN_RULES = {"sgd": sgd.update, "adamw": adamw.update}  # Each weight by itself.
RULES = _PLAIN_RULES | {"column": column.update, "whitened": whitened.update}
_plain_rule, _rule = switch(_PLAIN_RULES.values()), switch(RULES.values())

_OPTIONS = ("rate", "decay", "l1", "carry", "gain_rate")
_GAINS = ("gain", "gain_mean", "gain_square")
_GROUP = np.dtype(
    [
        ("region", REGION),
        *((name, "i8") for name in ("rule", "is_sparse", "period", "first_row")),
        *((name, "f8") for name in (*_OPTIONS, *_GAINS)),
        ("factors", whitened.FACTORS),
    ]
)


class ParameterGroup(NamedTuple):
    """Parameters that share a rule. Those in no group stay as they are.

    parameter: a name from `Net.named_parameters`
    rows: some of its rows, or else all
    rate, decay, l1: factors on the step's learning rate, for the rule and for each penalty
    is_sparse: update only the embeddings that a batch used, so 100,000 cost no more than 10
    period: update only every so many steps, on their summed gradients. Not for dense layers
    carry, gain_rate: see `column`
    """

    parameter: str
    rule: str
    rows: range | None = None
    rate: float = 1.0
    decay: float = 0.0
    l1: float = 0.0
    is_sparse: bool = False
    period: int = 1
    carry: float = 0.0
    gain_rate: float = 0.0


def plain_groups(
    shape: Shape, rule: str = "adamw", *, decay: float = 0.0, l1: float = 0.0, biases: bool = True
) -> list[ParameterGroup]:
    """The textbook's way: "sgd" or "adamw" at one rate for everything, and no penalty on biases."""
    groups = []
    for name in shape.regions():
        if not name.endswith(".bias"):
            is_sparse = name == "embeddings"
            groups.append(ParameterGroup(name, rule, decay=decay, l1=l1, is_sparse=is_sparse))
        elif biases:
            groups.append(ParameterGroup(name, rule))
    return groups


def _check(group: ParameterGroup, shape: Shape) -> None:
    """Kernels trust their groups, so one that they cannot serve is refused here."""
    if group.is_sparse and (group.parameter != "embeddings" or group.rule not in _PLAIN_RULES):
        raise ValueError(f"Only embeddings under a plain rule can be sparse, not {group}")
    if group.rule == "whitened":
        later = [f"dense{index}.weights" for index in range(1, len(shape.widths))]
        if group.rows is not None or group.parameter not in later:
            raise ValueError(f"Only a whole layer after the first can be whitened, not {group}")


class Optimizer(NamedTuple):
    """`gradients`, `means` and `squares` are laid out like the parameters."""

    groups: np.ndarray
    gradients: np.ndarray
    means: np.ndarray
    squares: np.ndarray
    factors: np.ndarray
    updated_at: np.ndarray  # The last step that updated each embedding.
    beta1: float
    beta2: float

    @classmethod
    def new(
        cls,
        shape: Shape,
        groups: Sequence[ParameterGroup],
        betas: tuple[float, float],
        dtype: np.dtype,
    ) -> "Optimizer":
        named, records = shape.regions(), np.zeros(len(groups), _GROUP)
        regions: list[Region] = []
        for group in groups:
            _check(group, shape)
            whole = named[group.parameter]
            regions.append(whole if group.rows is None else whole.rows(group.rows))
        records["region"], records["gain"] = np.array(regions, REGION), 1
        records["rule"] = [list(RULES).index(group.rule) for group in groups]
        records["first_row"] = [group.rows.start if group.rows else 0 for group in groups]
        for option in (*_OPTIONS, "is_sparse", "period"):
            records[option] = [getattr(group, option) for group in groups]
        layers = [index for index, group in enumerate(groups) if group.rule == "whitened"]
        records["factors"][layers], factors = whitened.new_factors(
            [regions[i] for i in layers], dtype
        )
        gradients, means, squares = (aligned_zeros(shape.layout.size, dtype) for _ in range(3))
        updated_at = np.zeros(shape.n_codes, np.int64)
        return cls(records, gradients, means, squares, factors, updated_at, *betas)

    def copy(self) -> "Optimizer":
        """With arrays that are aligned and writable, which pickling does not preserve."""
        gradients, means, squares, factors = map(aligned, self[1:5])
        groups, updated_at = self.groups.astype(_GROUP), self.updated_at.copy()
        return Optimizer(groups, gradients, means, squares, factors, updated_at, *self[-2:])

    def arrays(self) -> dict[str, np.ndarray]:
        """Views of all that a step changes. None holds a size that a kernel would trust."""
        names = "gradients", "means", "squares", "factors", "updated_at"
        return {name: getattr(self, name) for name in names} | {n: self.groups[n] for n in _GAINS}


@expanded
def _update_used_rows(
    step: Step, group: Any, own: GroupState, one_hot: Sparse, n_rows: int, updated_at: np.ndarray
) -> None:
    for row in range(n_rows):
        for index in range(one_hot.counts[row]):
            code = one_hot.columns[row][index]
            place = code - group.first_row
            if 0 <= place < own.weights.n_rows and updated_at[code] != step.number:
                updated_at[code] = step.number
                used = GroupState(
                    rows_of(own.weights, place, 1),
                    rows_of(own.gradients, place, 1),
                    rows_of(own.means, place, 1),
                    rows_of(own.squares, place, 1),
                )
                _plain_rule(group.rule, (step, group, used))
                if group.l1:
                    l1.shrink(used.weights, step.rate * group.l1)


@inlined
def _spanning(step: Step, period: int) -> Step:
    """One update that stands for `period` steps. Their summed gradient is the surer by its root."""
    beta1 = beta2 = 1.0
    for _ in range(period):
        beta1, beta2 = beta1 * step.beta1, beta2 * step.beta2
    return Step(
        step.number, step.rate * math.sqrt(period), beta1, beta2, step.correction, step.factors
    )


@expanded
def update(
    optimizer: Optimizer,
    count: int,
    rate: float,
    one_hot: Sparse,
    n_rows: int,
    parameters: np.ndarray,
) -> None:
    """Take step number `count`, from 1. `one_hot` has the codes of the batch's `n_rows` rows."""
    beta1, beta2 = optimizer.beta1, optimizer.beta2
    correction = math.sqrt(1 - beta2**count) / (1 - beta1**count)
    step = Step(count, rate, beta1, beta2, correction, optimizer.factors)
    for group in optimizer.groups:
        own = GroupState(
            view(parameters, group.region),
            view(optimizer.gradients, group.region),
            view(optimizer.means, group.region),
            view(optimizer.squares, group.region),
        )
        if group.is_sparse:
            _update_used_rows(step, group, own, one_hot, n_rows, optimizer.updated_at)
        elif count % group.period == 0:
            _rule(group.rule, (_spanning(step, group.period), group, own))
            if group.l1:
                l1.shrink(own.weights, rate * group.l1)
