"""How much training a table gets, from its size and the effort asked for, never from a clock."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np

from nudgenet.data.dataset import Schema
from nudgenet.errors import NudgeError
from nudgenet.phrasing import count_of
from nudgenet.settings import Settings
from nudgenet.targets import heads_of
from nudgenet.training.recipe import (
    ADDITIVE,
    AMPLE,
    CAUTIOUS,
    DETAILED,
    FINE,
    PLAIN,
    QUICK,
    SELECTIVE,
    SMOOTH,
    STRAIGHT,
    Recipe,
)

TINY, SMALL, LARGE, HUGE = 700, 2_000, 200_000, 1_000_000  # Rows.
MAX_HIDDEN_WEIGHTS = 250_000_000  # In all the networks. Each weight takes 20 bytes to train.
_FEW_EVENTS = 100
_ENOUGH_TO_COMPARE = 10_000  # Rows of which an eighth is enough to compare recipes on.
_WIDE = 100  # Columns.
_STEPS = 64  # In an epoch, for which the recipes' decays are set.
_SEVERAL_OUTPUTS, _MANY_OUTPUTS = 5, 20
_MAX_HELD_OUT = 25_000
_SGD_RATE = 0.05
_OVERRUN = 2.0
_Size = tuple[float, tuple[int, ...]]  # A factor on a round's epochs, and its networks' widths.
_ONLY_ROUND: _Size = (0.25, (32, 32))
_ROUNDS: dict[str, list[_Size]] = {
    "fast": [(0.12, (32, 32)), (0.38, (64, 32))],
    "balanced": [(0.11, (32, 32)), (0.26, (32, 32)), (0.7, (64, 32)), (2.0, (64, 64))],
    "best": [
        (0.11, (32, 32)),
        (0.26, (32, 32)),
        (0.7, (64, 32)),
        (1.8, (64, 64)),
        (4.5, (128, 64)),
    ],
}
_N_REFITS = {"fast": 0, "balanced": 6, "best": 14}
_FEW_FOR_ONE_FOLD = {"fast": 0, "balanced": SMALL, "best": _ENOUGH_TO_COMPARE}
_N_FOLDS = {"fast": 1, "balanced": 2, "best": 3}
_N_FINALISTS = {"fast": 2, "balanced": 2, "best": 4}
_THOROUGHNESS = {"fast": 1.0, "balanced": 1.0, "best": 20.0}
_FEW_EPOCHS = 5  # Too few to share between two rounds.
_RECURRING = (0.1, 0.4)  # Shares of copies. With fewer there is little to gain; more is a mishap.
_SHORT, _LONG = 0.4, 1.5  # Factors on the epochs of a fit that no round precedes.


@dataclass(frozen=True)
class Plan:
    """Recipes are compared on `n_folds` folds, in rounds. Then the best are refitted on every row.

    Each round has the same recipes, longer and wider. It is run only if the one before it gained.
    """

    rounds: tuple[tuple[Recipe, ...], ...]
    validation: float
    n_folds: int
    n_refits: int
    keeps_fold_members: bool  # Whether those that held rows out join the refits in the model.
    n_members: int | None  # Exactly this many, if the user said so.
    single: Recipe  # For when there is one fit and no selection: a warm start, or a comparison.
    n_finalists: int = 2  # How many recipes go on after the second round.
    discards_pilots: bool = False  # Whether the first round serves only to find pairs.
    thoroughness: float = 1.0  # It divides the saving that a round must make for another to follow.
    stops_if_noisy: bool = False  # Whether a noisy table has only the first round.
    has_reserve: bool = False  # Whether later rounds end with a recipe for a noisy table alone.
    close_fits: tuple[Recipe, ...] = ()  # Tried if the rounds end before the last.
    is_by_time: bool = False
    has_backtest: bool = False

    @property
    def backtest_part(self) -> float:
        """Roughly its share of the job."""
        return 0.2 * self.has_backtest

    def backtest_recipes(self, chosen: Sequence[Recipe]) -> list[Recipe]:
        """Two, or four beside many refits. Shorter fits would overstate the error to expect."""
        return list(chosen[: 4 if self.n_refits >= _N_REFITS["best"] else 2])

    def refit_recipe(self, recipe: Recipe, best_epoch: int) -> Recipe:
        """A schedule that ends at zero covers in two epochs what the first half of it did in one.

        Rows later than any seen can make the first epoch look best, yet they must still be learned.
        """
        least = recipe.epochs / 2 if self.is_by_time else 0
        return replace(recipe, epochs=min(max(_OVERRUN * best_epoch, least), recipe.epochs))


def _shortening(n_rows: int, n_columns: int) -> float:
    """A hundred times the rows, or the columns, get an eighth of the epochs."""
    return (min(1.0, SMALL / n_rows) * min(1.0, _WIDE / n_columns)) ** 0.45


def _recipes(n_rows: int, n_columns: int, effort: str) -> list[Recipe]:
    """The most useful first, since a quick or a very large job takes only two."""
    if n_rows < TINY:
        return [SMOOTH, STRAIGHT, CAUTIOUS, SELECTIVE if n_columns > _WIDE else DETAILED]
    if n_columns > _WIDE:
        return [SELECTIVE, PLAIN, DETAILED, CAUTIOUS]
    if n_rows > LARGE:
        return list(AMPLE)
    return list(QUICK) if effort == "fast" else [DETAILED, SMOOTH, FINE, CAUTIOUS]


def _fitted(
    recipe: Recipe,
    length: float,
    widths: tuple[int, ...],
    least_epochs: float,
    schema: Schema,
    n_rows: int,
    settings: Settings,
) -> Recipe:
    """The recipe at this table's scale, with whatever the user set taking precedence."""
    n_outputs = sum(head.width for head in heads_of(schema.targets))
    least_width = 64 * (n_outputs > _SEVERAL_OUTPUTS)
    # With monotone columns, only a third of the units are free.
    widening = 2 if n_outputs > _MANY_OUTPUTS or settings.monotone else 1
    epochs = recipe.epochs * length * _shortening(n_rows, len(schema.encoder.columns))
    batch_size = np.clip(2 ** round(np.log2(n_rows / 48)), 32, 512 if n_rows > LARGE else 256)
    # Decay acts at every step, and must not forget one end of a long epoch before the other.
    forgetting = min(_STEPS * float(batch_size) / n_rows, 1)
    recipe = replace(
        recipe,
        weight_decay=recipe.weight_decay * forgetting**0.4,
        lookup_decay=recipe.lookup_decay * forgetting**0.4,
        grid_decay=recipe.grid_decay * forgetting**0.75,
        hidden=tuple(max(widening * width, least_width) for width in widths),
        epochs=round(epochs) if epochs > 0.75 else max(epochs, least_epochs),
        batch_size=int(batch_size),
    )
    if settings.optimizer == "sgd":
        recipe = replace(recipe, learning_rate=_SGD_RATE, weight_decay=0.0)
    if settings.epochs:
        recipe = replace(recipe, patience=1.0)
    explicit = {option.name: getattr(settings, option.name, None) for option in fields(Recipe)}
    return replace(recipe, **{name: each for name, each in explicit.items() if each is not None})


def _rounds(
    recipes: Sequence[Recipe],
    sizes: Sequence[_Size],
    fitted: Callable[..., Recipe],
    settings: Settings,
) -> tuple[tuple[Recipe, ...], ...]:
    """Only the pilots may see less than every row. With `epochs` set, one round follows them."""
    first, *later = sizes
    # The second pilot takes every column, in case the tests of screening miss what matters.
    pilots = tuple(
        replace(fitted(recipe, *first, 0 if later else 1), screens=index != 1)
        for index, recipe in enumerate(recipes)
    )
    if not later:
        return (pilots,)
    if settings.epochs:
        usual = fitted(recipes[0], *first, 0, settings=replace(settings, epochs=None)).epochs
        pilots = tuple(replace(each, epochs=min(usual, settings.epochs / 4)) for each in pilots[:2])
        later = later[-1:]
    *shorter, longest = later
    shorter = [own for own in shorter if fitted(recipes[0], *own, 0).epochs >= 1]
    return pilots, *(
        tuple(fitted(each, *own, 1) for each in recipes) for own in (*shorter, longest)
    )


def _is_scant(schema: Schema, n_rows: int) -> bool:
    """Whether one fold would hold too few rows, or too few outside the commonest class."""
    shares = [1 - max(target.guess) for target in schema.targets if target.labels]
    return n_rows < TINY or (n_rows <= LARGE and min(shares, default=1) * n_rows < _FEW_EVENTS)


def _refuse_oversized(plan: Plan) -> Plan:
    widths = max((recipe.hidden for recipe in plan.rounds[-1]), key=sum)
    n_members = len(plan.rounds[-1]) * plan.n_folds + plan.n_refits
    n_weights = n_members * sum(below * above for below, above in itertools.pairwise(widths))
    if n_weights > MAX_HIDDEN_WEIGHTS:
        raise NudgeError(
            f"Training {count_of(n_members, 'network')} of this size takes {n_weights:,} weights "
            f"between hidden layers; the limit is {MAX_HIDDEN_WEIGHTS:,}.",
            "Set a smaller hidden, or fewer members.",
        )
    return plan


def _validation_share(settings: Settings, n_all: int, n_distinct: int, is_scant: bool) -> float:
    if settings.validation_share is not None:
        return settings.validation_share
    share = 0.125 if n_distinct >= _ENOUGH_TO_COMPARE and not is_scant else 0.2
    return min(share, _MAX_HELD_OUT / n_all)


def _with_extra_recipes(
    plan: Plan, fitted: Callable[..., Recipe], settings: Settings, share_of_copies: float
) -> Plan:
    """For a noisy table, and for one whose rows recur."""
    if settings.effort == "balanced":
        pilots, *later = plan.rounds
        sizes = _ROUNDS["balanced"][-len(later) :]
        later = [(*own, fitted(ADDITIVE, *size, 1)) for own, size in zip(later, sizes, strict=True)]
        plan = replace(plan, rounds=(pilots, *later), has_reserve=True)
    if _RECURRING[0] <= share_of_copies <= _RECURRING[1] and not plan.is_by_time:
        recipes = (fitted(each, *_ROUNDS["balanced"][-1], 1) for each in (FINE, DETAILED))
        close = tuple(replace(each, patience=1.0, fits_closely=True) for each in recipes)
        plan = replace(plan, close_fits=close)
    return plan


def make_plan(schema: Schema, n_rows: int, settings: Settings, n_copies: int = 0) -> Plan:
    """Copies add steps but no evidence, so all else goes by the number of distinct rows."""
    n_all, n_rows = n_rows, n_rows - n_copies
    effort, n_members, is_scant = settings.effort, settings.members, _is_scant(schema, n_rows)
    is_fast = effort == "fast"
    fitted = partial(_fitted, schema=schema, n_rows=n_all, settings=settings)
    recipes = _recipes(n_rows, len(schema.encoder.columns), effort)
    short, long = (fitted(recipes[0], length, (64, 64), 1) for length in (_SHORT, _LONG))
    single = short if is_fast else long
    if effort == "best" and n_rows <= LARGE:
        recipes += [each for each in (SELECTIVE, ADDITIVE) if each not in recipes]
    recipes = recipes[: 2 if is_fast else None][:n_members]
    n_refits = _N_REFITS[effort]
    if n_rows > LARGE:
        n_refits = 0 if n_rows > HUGE or effort != "best" else 2
    if not (validation := _validation_share(settings, n_all, n_rows, is_scant)):
        # Nothing would notice overfitting, so one recipe has the short schedule.
        n_refits = (n_members or n_refits + 2) - 1
        return _refuse_oversized(Plan(((short,),), 0.0, 1, n_refits, True, n_members, single))

    has_one_round = is_fast and (is_scant or settings.epochs or short.epochs < _FEW_EPOCHS)
    rounds = _rounds(recipes, [_ONLY_ROUND] if has_one_round else _ROUNDS[effort], fitted, settings)
    n_folds = 5 if is_scant else 1 if n_rows >= _FEW_FOR_ONE_FOLD[effort] else _N_FOLDS[effort]
    # Members that miss the latest rows, or a large part of very few, would only dilute the answer.
    is_by_time = settings.time is not None
    keeps_fold_members = not is_by_time and n_folds == 1
    n_finalists = min(_N_FINALISTS[effort], len(recipes))
    if not keeps_fold_members:
        n_refits = n_members or n_refits + 2
    elif n_members:
        n_refits = max(n_members - n_finalists, 0)
    plan = Plan(
        rounds,
        validation,
        n_folds,
        n_refits,
        keeps_fold_members,
        n_members,
        single,
        n_finalists,
        discards_pilots=len(rounds) > 1 and (bool(settings.epochs) or rounds[0][0].epochs < 1),
        thoroughness=_THOROUGHNESS[effort],
        stops_if_noisy=is_fast,
        is_by_time=is_by_time,
        has_backtest=schema.backtest is not None,
    )
    if TINY <= n_rows <= LARGE and not (is_fast or n_members or settings.epochs):
        plan = _with_extra_recipes(plan, fitted, settings, n_copies / n_all)
    return _refuse_oversized(plan)
