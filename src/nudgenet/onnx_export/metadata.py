"""A model's provenance, in its ONNX file's metadata."""

import os
from pathlib import Path
from typing import Any

import msgspec

from nudgenet.errors import NudgeError, require_extra
from nudgenet.io.files import reading
from nudgenet.model.provenance import Provenance
from nudgenet.version import __version__

_KEY = "nudgenet"


def write_provenance(provenance: Provenance | None, graph_out: Any) -> None:
    """The producer is the version that exports, which may be later than the one that trained."""
    graph_out.producer_version = __version__
    if provenance:
        graph_out.metadata_props.add(key=_KEY, value=msgspec.json.encode(provenance).decode())


def read_provenance(path: str | os.PathLike[str]) -> Provenance | None:
    onnx = require_extra("onnx", "onnx")
    from google.protobuf.message import DecodeError

    with reading(str(path)):
        contents = Path(path).read_bytes()
    try:
        graph = onnx.load_model_from_string(contents)
        if graph.producer_name != "nudgenet":
            raise ValueError(f"its producer is {graph.producer_name!r}")
        metadata = {each.key: each.value for each in graph.metadata_props}
        return msgspec.json.decode(metadata.get(_KEY, "null"), type=Provenance | None)
    except (DecodeError, ValueError) as error:
        raise NudgeError(
            f"{path} is damaged, or was not exported by nudgenet ({error}).",
            "Export the model again.",
            cause="damaged model",
        ) from error
