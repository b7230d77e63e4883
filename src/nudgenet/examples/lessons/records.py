"""What a lesson is made of."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import TypeAlias


@dataclass(frozen=True)
class Figures:
    """A table. `bars` names a column that is worth drawing."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str | float]]
    bars: str | None = None


@dataclass(frozen=True)
class Working:
    """Arithmetic or a diagram, whose lines stay as they are."""

    lines: Sequence[str]


Part: TypeAlias = str | Figures | Working


@dataclass(frozen=True)
class Lesson:
    """Paragraphs, figures and working; then code that prints rows of those figures."""

    title: str
    parts: Sequence[Part]
    python: str
    experiment: dict[str, float]  # Numbers of one's own that are worth trying.

    def __post_init__(self) -> None:
        object.__setattr__(self, "python", inspect.cleandoc(self.python))


def plain(number: float) -> str:
    """Seven significant digits, written out in full unless that would be absurd.

    >>> plain(540e6), plain(0.1 + 0.2), plain(1.3e-5)
    ('540,000,000', '0.3', '0.000013')
    """
    rounded = Decimal(f"{number + 0.0:.7g}")
    return f"{rounded:,f}" if -9 < rounded.adjusted() < 15 else f"{number:.3g}"
