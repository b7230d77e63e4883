"""What a model remembers of its training."""

from msgspec import Struct

from nudgenet.errors import warn
from nudgenet.model.provenance import Provenance
from nudgenet.phrasing import count_of
from nudgenet.targets import Scores


class History(Struct, frozen=True):
    """One network's mean loss after each epoch, on the engine's scale and summed over targets."""

    training: tuple[float, ...]
    validation: tuple[float, ...]  # Empty for a network that held no rows out.
    best_epoch: int  # From 1: the epoch whose weights were kept.


class Validation(Struct, frozen=True, omit_defaults=True):
    """One target's scores on rows that the scoring networks never trained on."""

    n_rows: int
    scores: Scores
    baseline: Scores  # Of always guessing the average.
    beats_guessing: bool
    before: Scores = {}  # Of the model that this one was trained on from.


class FoundPair(Struct, frozen=True):
    """Two columns that act together."""

    columns: tuple[str, str]
    series: tuple[str, str]  # The part of each that does, such as a date's weekday.


class Summary(Struct, frozen=True):
    n_rows: int = 0
    left_out: dict[str, str] = {}  # Column, and why.
    validation: dict[str, Validation] = {}  # By target.
    history: tuple[History, ...] = ()
    by_time: bool = False  # Whether the held-out rows were the latest.
    caveats: tuple[str, ...] = ()  # Sentences that belong beside the held-out scores.
    time: str | None = None  # The column that says when each row happened.
    later: dict[str, Validation] = {}  # By target: on the latest rows, by networks that saw none.
    average_predictions: dict[str, float] = {}  # By outcome, for the training rows.
    pairs: tuple[FoundPair, ...] = ()  # Strongest first.
    provenance: Provenance | None = None  # Format 1 has none.

    def warn_if_guessing(self, target: str) -> None:
        if target in self.validation and not self.validation[target].beats_guessing:
            rows = count_of(self.validation[target].n_rows, "held-out row")
            warn(
                f"On {rows}, the model of {target!r} is not clearly better than guessing the "
                "average. More rows, or columns that bear on it, would help.",
                cause="guessing",
                column=target,
            )
