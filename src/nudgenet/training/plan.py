"""How much training a table gets, from its size and the effort asked for, never from a clock."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from nudgenet.data.dataset import Schema
from nudgenet.errors import NudgeError
from nudgenet.phrasing import count_of
from nudgenet.settings import Settings
from nudgenet.targets import heads_of
from nudgenet.training.recipe import (
    CAUTIOUS,
    DETAILED,
    FINE,
    PLAIN,
    SELECTIVE,
    SMOOTH,
    STRAIGHT,
    Recipe,
)

TINY, SMALL, LARGE, HUGE = 700, 2_000, 200_000, 1_000_000  # Rows.
MAX_HIDDEN_WEIGHTS = 250_000_000  # In all the networks. Each weight takes 20 bytes to train.
_FEW_EVENTS = 100
_AMPLE = 10_000  # Rows of which an eighth is enough to compare recipes on.
_WIDE = 100  # Columns.
_MAX_HELD_OUT = 40_000
_MAX_CURVE_ROWS = 8192  # In all: past this, updating the curves would cost more than the rest.
_SGD_RATE = 0.05
_OVERRUN = 1.3


@dataclass(frozen=True)
class Plan:
    """The recipes are compared on `n_folds` folds. Then the best are refitted on every row."""

    recipes: tuple[Recipe, ...]
    validation: float
    n_folds: int
    n_refits: int
    keeps_fold_members: bool  # Whether those that held rows out join the refits in the model.
    n_members: int | None  # Exactly this many, if the user said so.
    is_by_time: bool = False
    has_backtest: bool = False

    @property
    def backtest_part(self) -> float:
        """Roughly its share of the job."""
        return 0.2 * self.has_backtest

    def backtest_recipes(self, chosen: Sequence[tuple[Recipe, int]]) -> list[tuple[Recipe, int]]:
        """Of the chosen recipes and their last epochs, as many as cost a quarter of the rest."""
        n_members = len(self.recipes) * self.n_folds + self.n_refits
        if n_members >= 8:
            return list(chosen[: n_members // 8 * 2])
        recipes = (
            replace(recipe, epochs=max(last * n_members // 8, 1)) for recipe, last in chosen[:2]
        )
        return [(recipe, recipe.epochs) for recipe in recipes]

    def last_epoch(self, recipe: Recipe, best_epoch: int) -> int:
        """When a refit stops. An average of networks bears more training than one does.

        Rows later than any seen can make the first epoch look best, yet they must still be learned.
        """
        least = recipe.epochs // 4 if self.is_by_time else 1
        return int(np.clip(round(_OVERRUN * best_epoch), least, recipe.epochs))


def _shortening(n_rows: int, n_columns: int) -> float:
    """A hundred times the rows, or the columns, get an eighth of the epochs."""
    return (min(1.0, SMALL / n_rows) * min(1.0, _WIDE / n_columns)) ** 0.45


def _recipes(n_rows: int, n_columns: int) -> list[Recipe]:
    """The most useful first, since a quick or a very large job takes only two."""
    if n_rows < TINY:
        return [SMOOTH, STRAIGHT, CAUTIOUS, SELECTIVE if n_columns > _WIDE else DETAILED]
    if n_columns > _WIDE:
        return [SELECTIVE, PLAIN, DETAILED, CAUTIOUS]
    return [DETAILED, FINE] if n_rows > LARGE else [DETAILED, SMOOTH, FINE, CAUTIOUS]


def _variants(effort: str, n_rows: int, n_columns: int) -> list[tuple[Recipe, float, int]]:
    """Each recipe, with a factor on its epochs and one on its width."""
    recipes = _recipes(n_rows, n_columns)[: 2 if effort == "fast" or n_rows > LARGE else None]
    variants = [(recipe, 0.2 if effort == "fast" else 1.0, 1) for recipe in recipes]
    return variants + [(recipe, 2.0, 2) for recipe in recipes if effort == "best"]


def _fitted(
    recipe: Recipe,
    length: float,
    widening: int,
    schema: Schema,
    n_rows: int,
    settings: Settings,
) -> Recipe:
    """The recipe at this table's scale, with whatever the user set taking precedence."""
    n_outputs = sum(head.width for head in heads_of(schema.targets))
    width = widening * (128 if n_outputs > 20 or n_rows > LARGE else 64)
    most_bins = max(_MAX_CURVE_ROWS // max(schema.encoder.scaler.n_curves, 1), 4)
    epochs = recipe.epochs * length * _shortening(n_rows, len(schema.encoder.columns))
    batch_size = np.clip(2 ** round(np.log2(n_rows / 48)), 32, 512 if n_rows > LARGE else 256)
    recipe = replace(
        recipe,
        hidden=(width, width),
        epochs=max(round(epochs), 1),
        batch_size=int(batch_size),
        bins=min(recipe.bins, most_bins),
    )
    if settings.optimizer == "sgd":
        recipe = replace(recipe, learning_rate=_SGD_RATE, weight_decay=0.0)
    if settings.epochs:
        recipe = replace(recipe, patience=1.0)
    explicit = {option.name: getattr(settings, option.name, None) for option in fields(Recipe)}
    return replace(recipe, **{name: each for name, each in explicit.items() if each is not None})


def _is_scant(schema: Schema, n_rows: int) -> bool:
    """Whether one fold would hold too few rows, or too few outside the commonest class."""
    shares = [1 - max(target.guess) for target in schema.targets if target.labels]
    return n_rows < TINY or (n_rows <= LARGE and min(shares, default=1) * n_rows < _FEW_EVENTS)


def _refuse_oversized(plan: Plan) -> Plan:
    widths = max((recipe.hidden for recipe in plan.recipes), key=sum)
    n_members = len(plan.recipes) * plan.n_folds + plan.n_refits
    n_weights = n_members * sum(below * above for below, above in itertools.pairwise(widths))
    if n_weights > MAX_HIDDEN_WEIGHTS:
        raise NudgeError(
            f"Training {count_of(n_members, 'network')} of this size takes {n_weights:,} weights "
            f"between hidden layers; the limit is {MAX_HIDDEN_WEIGHTS:,}.",
            "Set a smaller hidden, or fewer members.",
        )
    return plan


def make_plan(schema: Schema, n_rows: int, settings: Settings, n_copies: int = 0) -> Plan:
    """Copies add steps but no evidence, so all else goes by the number of distinct rows."""
    n_all, n_rows = n_rows, n_rows - n_copies
    effort, n_members = settings.effort, settings.members
    validation, is_scant = settings.validation_share, _is_scant(schema, n_rows)
    if validation is None:
        share = 0.125 if n_rows >= (TINY if effort == "fast" else _AMPLE) and not is_scant else 0.2
        validation = min(share, _MAX_HELD_OUT / n_all)
    # With no rows held out nothing would notice overfitting, so the schedule is the short one.
    variants = _variants(effort if validation else "fast", n_rows, len(schema.encoder.columns))
    recipes = tuple(dict.fromkeys(_fitted(*each, schema, n_all, settings) for each in variants))

    n_folds = 5 if is_scant else 2 if n_rows < SMALL and effort != "fast" else 1
    n_refits = {"fast": 0, "balanced": 6, "best": 10}[effort]
    if n_rows > LARGE:
        n_refits = 0 if n_rows > HUGE else n_refits // 3

    # Members that miss the latest rows, or a large part of very few, would only dilute the answer.
    is_by_time = settings.time is not None
    keeps_fold_members = not is_by_time and n_folds == 1
    if not validation:  # Nothing can compare recipes, so the first recipe is simply trained.
        return _refuse_oversized(
            Plan(recipes[:1], 0.0, 1, (n_members or n_refits + 2) - 1, True, n_members)
        )
    if not keeps_fold_members:
        n_refits = n_members or n_refits + 2
    elif n_members:
        recipes = recipes[:n_members]
        n_refits = n_members - len(recipes)
    return _refuse_oversized(
        Plan(
            recipes,
            validation,
            n_folds,
            n_refits,
            keeps_fold_members,
            n_members,
            is_by_time,
            schema.backtest is not None,
        )
    )
