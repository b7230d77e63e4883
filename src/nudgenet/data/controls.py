"""The inputs that `monotone` and `exposure` name: checking them, and giving each its role."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from nudgenet.errors import NudgeError, recording_warnings, warn
from nudgenet.features.columns import Column
from nudgenet.features.encoder import Encoder
from nudgenet.io.columns import discover
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Categorical, is_dates
from nudgenet.phrasing import count_of
from nudgenet.settings import Settings
from nudgenet.targets import Target

NO_EXPOSURE = "no exposure"  # The cause of a warning.


def asked_roles(settings: Settings) -> dict[str, str]:
    """By column."""
    return {
        **(settings.monotone or {}),
        **({settings.exposure: "exposure"} if settings.exposure else {}),
    }


def roles_in(encoder: Encoder) -> dict[str, str]:
    return {each.name: own.role for each in encoder.columns for own in each.scales if own.role}


def _refusal(name: str, role: str, why: str, remedy: str = "") -> NudgeError:
    option = "exposure" if role == "exposure" else "monotone"
    return NudgeError(
        f"{name!r} cannot be {'the exposure' if role == 'exposure' else role}: {why}.",
        remedy or f"Take it out of {option}.",
        options={option: None},
        cause=option,
        column=name,
    )


def check_roles(settings: Settings) -> None:
    """Refuse the options that contradict a role. Columns are spelled as the table spells them."""
    if settings.monotone and settings.activation == "silu":
        raise NudgeError(
            "SiLU dips before it rises, so it cannot keep predictions monotone.",
            "Set activation to 'smelu', which is much like it, or leave it unset.",
            options={"activation": "smelu"},
        )
    if settings.exposure and (role := (settings.monotone or {}).get(settings.exposure)):
        raise _refusal(settings.exposure, role, "predictions are already proportional to it")
    for name, role in asked_roles(settings).items():
        if name in settings.target:
            raise _refusal(name, role, "it is a target, and not an input")
        if name in settings.ignore:
            raise _refusal(name, role, "it is ignored")
        if (kind := settings.for_target("kinds", name)) not in (None, "number"):
            raise _refusal(name, role, f"its kind is {kind!r}, and not 'number'")


def check_role_columns(table: Table, settings: Settings) -> None:
    """Unless their kind is set, they must read as numbers by themselves."""
    for name, role in asked_roles(settings).items():
        if not settings.for_target("kinds", name):
            with recording_warnings():  # They are given when it is fitted.
                cells, _ = discover(table, name)
            if isinstance(cells, Categorical):
                remedy = "Write it as numbers, in the order that you mean."
                raise _refusal(name, role, "it holds text", remedy)
            if is_dates(cells):
                remedy = "Give a number of days or years in its place."
                raise _refusal(name, role, "it holds dates", remedy)


def check_targets(targets: Sequence[Target], settings: Settings) -> None:
    """Refuse the options that these targets cannot honour."""
    for option in ("quantile", "tweedie_power"):
        if getattr(settings, option) and not any(each.options.get(option) for each in targets):
            raise NudgeError(f"{option} needs a number target.", options={option: None})
    for target in targets if settings.monotone else ():
        if len(target.labels) > 2:
            raise NudgeError(
                f"The {len(target.labels):,} classes of {target.name!r} have no order, so its "
                "prediction can neither rise nor fall.",
                "Leave monotone out or, if the classes are numbers, set the kind to 'number'.",
                options={"monotone": None},
                cause="monotone",
                column=target.name,
            )


def _with_role(column: Column, role: Any) -> Column:
    scale = column.scales[0]._replace(role=role)
    if role == "exposure":  # It takes the direct path alone.
        scale = scale._replace(knots=(), flags_gaps=False)
    return replace(column, scales=(scale,))


def with_roles(encoder: Encoder, roles: Mapping[str, str]) -> Encoder:
    """For an encoder that has only its columns so far."""
    columns = (
        _with_role(own, roles[own.name]) if own.name in roles else own for own in encoder.columns
    )
    return Encoder(tuple(columns))


def is_exposed(name: str, exposures: np.ndarray) -> np.ndarray:
    """Whether each row has an exposure above zero. The others say nothing about a rate."""
    if (negative := np.flatnonzero(exposures < 0)).size:
        raise NudgeError(
            f"The exposure {name!r} must be a number from 0 up; row {negative[0] + 1:,} is not.",
            column=name,
            counts_rows=True,
        )
    is_usable = np.isfinite(exposures) & (exposures > 0)
    if n_others := int(np.count_nonzero(~is_usable)):
        warn(
            f"Left out {count_of(n_others, 'row')} whose exposure {name!r} is zero or a gap.",
            cause=NO_EXPOSURE,
            column=name,
            counts_rows=True,
        )
    return is_usable
