"""The loss that the options ask of a number target, and whether its values allow it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nudgenet.engine import LOSSES
from nudgenet.errors import NudgeError
from nudgenet.settings import Settings

_TWEEDIE_POWER = 1.5


def is_for_amounts(loss: str) -> bool:
    """Whether it takes no negative target, and a step in the logit multiplies its prediction."""
    return LOSSES[loss].link is LOSSES["poisson"].link


def _own_options(name: str, loss: str | None, settings: Settings) -> dict[str, Any]:
    quantile, power = (settings.for_target(own, name) for own in ("quantile", "tweedie_power"))
    if loss == "quantile" and not quantile:
        raise NudgeError(
            f"Which quantile of {name!r} is to be predicted?",
            "Set quantile to a share, such as 0.9.",
            options={"quantile": None},
            column=name,
        )
    for option, own_loss in (("quantile", "quantile"), ("tweedie_power", "tweedie")):
        # One value for all targets is meant for those that have its loss.
        asked = getattr(settings, option)
        users = [name] if isinstance(asked, Mapping) else settings.target
        if settings.for_target(option, name) and own_loss not in map(settings.loss_of, users):
            raise NudgeError(
                f"{name!r} has the {loss} loss, which takes no {option.replace('_', ' ')}.",
                f"Leave {option} out, or set loss to {own_loss!r}.",
                options={option: None},
                column=name,
            )
    if loss == "tweedie":
        return {"tweedie_power": float(power or _TWEEDIE_POWER)}
    return {"quantile": float(quantile)} if loss == "quantile" else {}


def asked_loss(
    name: str, values: np.ndarray, settings: Settings
) -> tuple[str | None, dict[str, Any]]:
    """The loss, or None if it is left open, and the values of its own options."""
    loss = settings.loss_of(name) or ("poisson" if settings.exposure else None)
    if settings.exposure and not (loss and is_for_amounts(loss)):
        raise NudgeError(
            f"Under the {loss} loss, {name!r} cannot be proportional to {settings.exposure!r}.",
            "Set loss to 'poisson', 'tweedie' or 'gamma', or leave exposure out.",
            options={"loss": "poisson"},
            column=name,
        )
    if loss and is_for_amounts(loss) and not values.min() >= 0 < values.max():
        raise NudgeError(
            f"The {loss} loss is for amounts that are never negative and not all zero, but "
            f"{name!r} runs from {values.min():g} to {values.max():g}.",
            "Mend those rows, or choose another loss"
            + ", without exposure" * bool(settings.exposure)
            + ".",
            options={"loss": None, "exposure": None},
            column=name,
        )
    return loss, _own_options(name, loss, settings)
