"""Everything that decides how one network is built and trained."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    hidden: tuple[int, ...] = (64, 64, 64)
    activation: str = "silu"
    epochs: int = 48
    batch_size: int = 128
    optimizer: str = "adamw"
    learning_rate: float = 0.0125
    dropout: float = 0.05
    weight_decay: float = 0.02

    bins: int = 24  # Per curve. With none, numbers enter only as themselves.
    smoothness: float = 0.3  # How far along a curve, from 0 to 1, a nudge carries.
    curve_rate: float = 0.5
    curve_start: float = 0.0
    number_rate: float = 1.0
    number_start: float = 1.0
    code_rate: float = 1.0
    code_start: float = 0.0
    lookup_dropout: float = 0.0
    gain_rate: float = 1.0
    first_decay: float = 1.0
    code_decay: float = 1.0
    eager_codes: int = 0
    out_rate: float = 1.0
    bias_rate: float = 1.0
    bias_start: float = 0.5
    hidden_start: float = 1.4
    muon: float = 0.0
    coefs: tuple = (0.9, *(3.4445, -4.7750, 2.0315) * 5)
    beta1: float = 0.9
    beta2: float = 0.95
    averaging: float = 0.0
    warm_up: float = 0.05
