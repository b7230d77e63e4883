"""Bringing the description of a model in an older format up to today's."""

from collections.abc import Callable
from typing import Any

import msgspec


def _name_the_tokenizer(schema: dict[str, Any]) -> None:
    """Format 1 had only one."""
    for column in schema["encoder"]["columns"]:
        if column["kind"] == "text":
            column["tokenizer"] = "simple"


def _bound_the_dates(schema: dict[str, Any]) -> None:
    """Format 1 held dates, and no other input, within their range."""
    for column in schema["encoder"]["columns"]:
        if column["kind"] == "date":
            column["scales"][0].append([column["quantiles"][0], column["quantiles"][-1]])


def _to_format_2(schema: dict[str, Any]) -> None:
    _name_the_tokenizer(schema)
    _bound_the_dates(schema)


# The first step takes format 1 to 2, and so on. Each changes the decoded JSON in place.
_STEPS: list[Callable[[dict[str, Any]], None]] = [_to_format_2]
FORMAT_VERSION = len(_STEPS) + 1


def migrated(schema: bytes, version: int) -> bytes:
    if version == FORMAT_VERSION:
        return schema
    decoded = msgspec.json.decode(schema)
    for step in _STEPS[version - 1 :]:
        step(decoded)
    return msgspec.json.encode(decoded)
