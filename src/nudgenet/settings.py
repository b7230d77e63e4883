"""Every option, declared once with its help. Python, the estimators and the commands share them."""

import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Number, Real
from typing import Any, NamedTuple

from nudgenet.errors import NudgeError
from nudgenet.phrasing import did_you_mean

MAX_WIDTH, MAX_DEPTH, MAX_MEMBERS = 4096, 32, 256
LOSS_OPTIONS = {"quantile": "quantile", "tweedie_power": "tweedie", "delta": "huber"}  # Its loss.


class Rule(NamedTuple):
    """The values that an option accepts, and how to read one from typed text."""

    accepts: Callable[[Any], bool]
    expected: str
    parse: Callable[[str], Any] = str


def _one_of(*choices: str) -> Rule:
    listed = ", ".join(map(repr, choices[:-1])) + f" or {choices[-1]!r}"
    return Rule(lambda value: isinstance(value, str) and value in choices, listed)


def _whole(low: int, high: float = math.inf) -> Rule:
    return Rule(
        lambda value: isinstance(value, Integral) and low <= int(value) <= high,
        f"a whole number from {low}" + (f" to {high:,}" if high < math.inf else " up"),
        int,
    )


def _real(within: Callable[[float], bool], expected: str) -> Rule:
    return Rule(lambda value: isinstance(value, Real) and within(float(value)), expected, float)


POSITIVE = _real(lambda value: 0 < value < math.inf, "a number above 0")
_SHARE = _real(lambda value: 0 <= value < 1, "a share from 0 up to, but not including, 1")
_SHARE_OR_TABLE = Rule(
    lambda value: _SHARE.accepts(value) or not isinstance(value, Number),
    _SHARE.expected + ", or a table",
    lambda text: float(text) if re.fullmatch(r"[-+]?[\d.]+(e-\d+)?", text) else text,
)
INTERVAL = _real(lambda value: 0 < value < 1, "a share between 0 and 1, such as 0.9")
_NAME = Rule(lambda value: isinstance(value, str), "a column's name")
_ANY = Rule(lambda value: True, "")
_FILE = Rule(lambda value: isinstance(value, str | os.PathLike), "a file's path")
_MODEL = Rule(
    lambda value: _FILE.accepts(value) or hasattr(value, "encoder"), "a model, or its file's path"
)
CLIENT = Rule(
    lambda value: isinstance(value, str) or hasattr(value, "get_executor"),
    "a dask.distributed.Client, or a scheduler's address",
)
ACTIVATION = _one_of("relu", "sigmoid", "tanh", "silu", "smelu", "identity")
PLAIN_LOSS = _one_of("mse", "mae", "huber")  # Those of a `Network`, whose outputs have no link.
LOSS = _one_of("mse", "mae", "huber", "quantile", "poisson", "tweedie", "gamma")
TWEEDIE_POWER = _real(lambda value: 1 < value < 2, "a number between 1 and 2, such as 1.5")


def require(name: str, value: Any, rule: Rule) -> None:
    if not rule.accepts(value):
        raise NudgeError(f"{name} must be {rule.expected}, not {value!r}.")


def _option(
    help: str, rule: Rule = _ANY, default: Any = None, form: str = "one", **flags: str
) -> Any:
    """`form` is `one` value; `many`; `keyed`, one for everything or a mapping by name; or
    `keyed lists`, which allows several values wherever `keyed` allows one. `flags` may give the
    command line a `flag` of another name, its `opposite`, or a `metavar`. A keyed option that
    must be a mapping says what it `names`.
    """
    return field(default=default, metadata={"help": help, "rule": rule, "form": form, **flags})


@dataclass(frozen=True)
class _Options:
    def __post_init__(self) -> None:
        for option in fields(self):
            value, form = getattr(self, option.name), option.metadata["form"]
            if value is None:
                object.__setattr__(self, option.name, option.default)
                continue
            values = [value]
            if form == "many":
                is_single = isinstance(value, str) or not hasattr(value, "__iter__")
                values = [value] if is_single else list(value)
                object.__setattr__(self, option.name, tuple(values))
            elif form == "keyed" and isinstance(value, Mapping):
                values = list(value.values())
            elif names := option.metadata.get("names"):
                raise NudgeError(f"{option.name} must name each {names}.")
            for each in values:
                require(option.name, each, option.metadata["rule"])


@dataclass(frozen=True)
class ReadOptions(_Options):
    """How to read a file, where it cannot tell by itself."""

    sheet: str | None = _option(
        "The sheet of a workbook to read. The first that holds a table, unless named."
    )
    encoding: str | None = _option("The text encoding, if not UTF-8, UTF-16 or Windows-1252.")
    day_first: bool | None = _option(
        "Whether 01/02/2024 is the 1st of February.",
        Rule(lambda value: isinstance(value, bool), "True or False", bool),
        opposite="--month-first",
    )
    decimal: str | None = _option("The decimal mark.", _one_of(".", ","))
    missing: Any = _option(
        "A value that marks a gap, such as -200, for every column or for one.", form="keyed lists"
    )


@dataclass(frozen=True)
class Settings(_Options):
    """What to train, and how. Whatever is left as None is chosen to suit the table."""

    target: Sequence[str] = _option(
        "The column to predict. Give several to predict several.", _NAME, (), "many"
    )
    ignore: Sequence[str] = _option("A column to leave out.", _NAME, (), "many")
    kinds: Mapping[str, str] | None = _option(
        "A column's kind: number, category, date or text; for a target, number, class or "
        "probability.",
        _one_of("number", "category", "date", "text", "class", "probability"),
        form="keyed",
        names="column, as in {'zipcode': 'category'}",
    )
    loss: str | Mapping[str, str] | None = _option(
        "The loss for number targets, or for one of them.", LOSS, form="keyed"
    )
    delta: float | Mapping[str, float] | None = _option(
        "The error, in the target's units, past which Huber turns linear.", POSITIVE, form="keyed"
    )
    quantile: float | Mapping[str, float] | None = _option(
        "Predict the value that this share of rows stay below.", INTERVAL, form="keyed"
    )
    tweedie_power: float | Mapping[str, float] | None = _option(
        "Tweedie's power: near 1 it is like Poisson, and near 2 like gamma.",
        TWEEDIE_POWER,
        form="keyed",
    )
    exposure: str | None = _option(
        "A column that predictions are proportional to, such as years insured.", _NAME
    )
    monotone: Mapping[str, str] | None = _option(
        "A column that predictions only ever follow one way: increasing or decreasing.",
        _one_of("increasing", "decreasing"),
        form="keyed",
        names="column, as in {'size': 'increasing'}",
    )
    effort: str = _option(
        "How much time to trade for accuracy.", _one_of("fast", "balanced", "best"), "balanced"
    )
    hidden: Sequence[int] | None = _option(
        "The width of each hidden layer.", _whole(1, MAX_WIDTH), form="many"
    )
    activation: str | None = _option("The hidden layers' activation.", ACTIVATION)
    members: int | None = _option("How many networks to average.", _whole(1, MAX_MEMBERS))
    epochs: int | None = _option("How many times each network sees every row.", _whole(1))
    learning_rate: float | None = _option("The size of a step, at its peak.", POSITIVE)
    batch_size: int | None = _option("The rows in one step.", _whole(1))
    optimizer: str | None = _option("How nudges become steps.", _one_of("whitened", "adamw", "sgd"))
    dropout: float | None = _option("The share of hidden units silenced at each step.", _SHARE)
    weight_decay: float | None = _option(
        "How hard weights are pulled towards zero.",
        _real(lambda value: 0 <= value < math.inf, "a number from 0 up"),
    )
    weight: str | None = _option("A column that says how much each row counts.", _NAME)
    class_weight: str | Mapping[Any, float] | None = _option(
        "'balanced', or how much one class counts.",
        Rule(
            lambda value: value == "balanced" or POSITIVE.accepts(value),
            "'balanced', or a number above 0 for each class",
            lambda text: text if text == "balanced" else float(text),
        ),
        form="keyed",
    )
    costs: Mapping[Any, float] | None = _option(
        "What missing a class costs. The predicted class is then the cheapest.",
        POSITIVE,
        form="keyed",
        names="class, as in {'fraud': 20, 'fine': 1}",
    )
    validation: Any = _option(
        "The share of rows that a network holds out, or a table of rows to score on.",
        _SHARE_OR_TABLE,
        metavar="SHARE|TABLE",
    )
    group: str | None = _option("A column whose groups never straddle a split.", _NAME)
    time: str | None = _option(
        "The column of times, if it is not evident. Validation is then on the latest rows.", _NAME
    )
    start_from: Any = _option(
        "A saved model to train further on these rows.", _MODEL, metavar="MODEL"
    )
    time_limit: float | None = _option(
        "Finish within this many seconds, with less training if need be.",
        POSITIVE,
        metavar="SECONDS",
    )
    checkpoint: str | os.PathLike[str] | None = _option(
        "A file in which to keep progress. The same run resumes from it.", _FILE, metavar="FILE"
    )
    client: Any = _option(
        "The Dask cluster to work on, such as tcp://127.0.0.1:8786.",
        CLIENT,
        flag="--scheduler",
        metavar="ADDRESS",
    )
    seed: int = _option("The same seed gives the same model.", _whole(0), 0)
    threads: int | None = _option("How many cores to use. All available, unless set.", _whole(1))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.hidden and len(self.hidden) > MAX_DEPTH:
            raise NudgeError(f"hidden lists {len(self.hidden)} layers; the limit is {MAX_DEPTH}.")

    def refuse(self, task: str, *options: str) -> None:
        """Of options that the task cannot honour."""
        for option in options:
            if getattr(self, option) is not None:
                raise NudgeError(f"{task} does not take {option}. Leave it out, or use train.")

    @property
    def validation_share(self) -> float | None:
        return float(self.validation) if isinstance(self.validation, Real) else None

    @property
    def validation_table(self) -> Any:
        return None if isinstance(self.validation, Real) else self.validation

    def for_workers(self) -> "Settings":
        """Without what is large or cannot be pickled, and does not bear on encoding."""
        return replace(self, client=None, start_from=None, validation=self.validation_share)

    def loss_of(self, target: str) -> str | None:
        """The loss that is named for a target, or else the one whose own option is set."""
        implied = (loss for own, loss in LOSS_OPTIONS.items() if self.for_target(own, target))
        return self.for_target("loss", target) or next(implied, None)

    def for_target(self, option: str, target: str) -> Any:
        """The value of a keyed option for one target."""
        value = getattr(self, option)
        return value.get(target) if isinstance(value, Mapping) else value


def _as_for_tables(name: str) -> Any:
    option = Settings.__dataclass_fields__[name]
    return field(default=option.default, metadata=option.metadata)


@dataclass(frozen=True)
class RecommenderSettings(_Options):
    """How to read a history, and how long to learn from it."""

    user: str | None = _option("The column that says who chose.", _NAME)
    item: str | None = _option("The column that says what they chose.", _NAME)
    rating: str | None = _option("A column of ratings, or of counts such as plays.", _NAME)
    time: str | None = _option("A column of times: validate on each user's latest choices.", _NAME)
    items: Any = _option("A table of the items' own columns, such as genres.", metavar="TABLE")
    ignore: Sequence[str] = _option("A column of the items to leave out.", _NAME, (), "many")
    kinds: Mapping[str, str] | None = _option(
        "The kind of a column of the items: number, category, date or text; for the rating "
        "column, rating or count.",
        _one_of("number", "category", "date", "text", "rating", "count"),
        form="keyed",
        names="column, as in {'zipcode': 'category'}",
    )
    effort: str = _as_for_tables("effort")
    time_limit: float | None = _as_for_tables("time_limit")
    checkpoint: str | os.PathLike[str] | None = _as_for_tables("checkpoint")
    seed: int = _as_for_tables("seed")
    threads: int | None = _as_for_tables("threads")


def _refuse_unknown(options: Mapping[str, Any], *kinds: type[_Options]) -> None:
    known = [option.name for kind in kinds for option in fields(kind)]
    for name in options:
        if name not in known:
            raise NudgeError(f"There is no option {name!r}.{did_you_mean(name, known)}")


def read_options(options: Mapping[str, Any]) -> ReadOptions:
    _refuse_unknown(options, ReadOptions)
    return ReadOptions(**options)


def _split(options: Mapping[str, Any], kind: type[_Options]) -> tuple[Any, ReadOptions]:
    _refuse_unknown(options, kind, ReadOptions)
    reading = {option.name for option in fields(ReadOptions)}
    return (
        kind(**{name: value for name, value in options.items() if name not in reading}),
        ReadOptions(**{name: value for name, value in options.items() if name in reading}),
    )


def split_options(options: Mapping[str, Any]) -> tuple[Settings, ReadOptions]:
    """Sort a training call's keywords into its settings and its reading options."""
    return _split(options, Settings)


def split_recommender_options(
    options: Mapping[str, Any],
) -> tuple[RecommenderSettings, ReadOptions]:
    return _split(options, RecommenderSettings)
