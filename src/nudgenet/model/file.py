"""The model file: safetensors, with the schema as JSON in its metadata. Never a pickle."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from nudgenet.engine import Curve, Direct, Grid, Net, Shape
from nudgenet.errors import NudgeError
from nudgenet.features.encoder import Encoder
from nudgenet.io.writing import replacing
from nudgenet.model.checks import check_direct, check_grids, check_schema, check_shape
from nudgenet.model.migrations import FORMAT_VERSION, migrated
from nudgenet.model.state import ModelState
from nudgenet.model.summary import Summary
from nudgenet.targets import AnyTarget, heads_of

TABLE = "table"  # The kind of a `Model`.
LARGEST_SCHEMA = 49_500_000  # Bytes. Escaping can double it, and safetensors stops at 100 MB.


class _Member(msgspec.Struct, omit_defaults=True):
    share: float
    activations: tuple[str, ...]
    curves: tuple[Curve, ...]
    direct: Direct | None = None
    grids: tuple[Grid, ...] = ()


class _Schema(msgspec.Struct):
    encoder: Encoder
    targets: tuple[AnyTarget, ...]
    members: tuple[_Member, ...]
    summary: Summary


class _Envelope(msgspec.Struct, omit_defaults=True):
    format: int
    checksum: str = ""
    schema: msgspec.Raw = msgspec.Raw()
    kind: str = TABLE


def _checksum(schema: bytes, tensors: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(schema)
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype.name} {list(tensor.shape)}".encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()


def _described(net: Net, share: float) -> _Member:
    shape = net.shape
    return _Member(
        share,
        shape.activations,
        shape.curves,
        shape.direct if any(shape.direct) else None,
        shape.grids,
    )


def _tensors(net: Net) -> Iterator[tuple[str, np.ndarray]]:
    for index, layer in enumerate(net.layers):
        yield from ((f"layer{index}.{part}", values) for part, values in layer._asdict().items())
    if net.shape.direct.columns:
        yield "direct", net.direct
    if net.shape.grids:
        yield "grids", net.grids


def to_bytes(model: ModelState) -> bytes:
    members = tuple(_described(*pair) for pair in zip(model.members, model.shares, strict=True))
    schema = msgspec.json.encode(
        _Schema(model.encoder, cast(Any, model.targets), members, model.summary)
    )
    if len(schema) > LARGEST_SCHEMA:
        raise NudgeError(
            f"The model's categories and words take {len(schema) // 10**6} MB; a model file holds "
            f"{LARGEST_SCHEMA // 10**6}.",
            "Train again and ignore the column with the most values.",
            options={"ignore": None},
            cause="model too large",
        )
    if not all(np.isfinite(net.parameters).all() for net in model.members):
        raise NudgeError(
            "A weight is not a finite number.",
            "Train again with a lower learning_rate.",
            options={"learning_rate": None},
            cause="diverged",
        )
    tensors = {
        f"member{member}.{name}": values.astype(np.float32, copy=False)
        for member, net in enumerate(model.members)
        for name, values in _tensors(net)
    }
    return packed(schema, tensors, TABLE)


def packed(schema: bytes, tensors: Mapping[str, np.ndarray], kind: str) -> bytes:
    # safetensors would save a strided view with the wrong values.
    whole = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    # One key, because safetensors writes several in an order that differs from run to run.
    envelope = _Envelope(FORMAT_VERSION, _checksum(schema, whole), msgspec.Raw(schema), kind)
    return safetensors.numpy.save(whole, {"nudgenet": msgspec.json.encode(envelope).decode()})


def save(model: ModelState, path: str | os.PathLike[str]) -> None:
    with replacing(path) as draft:
        draft.write_bytes(to_bytes(model))


def _rebuild_member(schema: _Schema, member: int, tensors: Mapping[str, np.ndarray]) -> Net:
    encoder, described = schema.encoder, schema.members[member]
    layers = [
        [tensors[f"member{member}.layer{index}.{part}"] for part in ("weights", "bias")]
        for index in range(len(described.activations))
    ]
    grids = tensors[f"member{member}.grids"] if described.grids else np.empty((0, 0))
    shape = Shape(
        encoder.n_numbers,
        tuple(len(bias) for _, bias in layers),
        described.activations,
        heads_of(schema.targets),
        described.curves,
        encoder.n_codes,
        encoder.n_slots,
        described.direct or Direct(),
        described.grids,
        grids.shape[-1],
    )
    direct = tensors[f"member{member}.direct"] if shape.direct.columns else None
    check_direct(shape, direct)
    check_shape(shape, encoder.scaler.n_curves, layers)
    check_grids(shape, encoder.scaler.n_curves, grids)
    return Net.from_layers(shape, layers, direct=direct, grids=grids)


def is_model_file(path: str) -> bool:
    """By its name, or by how safetensors begins: a header's length, then its opening brace."""
    if path.endswith(".nudge") or not os.path.isfile(path):
        return path.endswith(".nudge")
    with open(path, "rb") as file:
        return file.read(9)[4:] == b"\0\0\0\0{"


@contextmanager
def _reading(path: str | os.PathLike[str]) -> Iterator[tuple[_Envelope, Any]]:
    """The envelope and the open file. What goes wrong in the block is put down to damage."""
    try:
        with open(path, "rb"):  # For the system's own words on why it cannot be read.
            pass
        with safetensors.safe_open(path, "numpy") as file:
            envelope = msgspec.json.decode((file.metadata() or {})["nudgenet"], type=_Envelope)
            if envelope.format > FORMAT_VERSION:
                raise NudgeError(
                    f"{path} has model format {envelope.format}, and this nudgenet reads up to "
                    f"{FORMAT_VERSION}.",
                    "Upgrade nudgenet to open it.",
                    cause="newer model format",
                )
            yield envelope, file
    except NudgeError:
        raise
    except OSError as error:
        raise NudgeError(
            f"Cannot read {path}: {error.strerror or error}.", cause="unreadable file"
        ) from error
    except (
        safetensors.SafetensorError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise NudgeError(
            f"{path} is damaged, or is not a nudgenet model ({error}).",
            "Restore it from a copy, or train it again.",
            cause="damaged model",
        ) from error


def kind_of(path: str | os.PathLike[str]) -> str:
    with _reading(path) as (envelope, _):
        return envelope.kind


@contextmanager
def opened(
    path: str | os.PathLike[str], kind: str
) -> Iterator[tuple[int, bytes, dict[str, np.ndarray]]]:
    """Its format, schema and tensors. In the block, a ValueError says how the file is damaged."""
    with _reading(path) as (envelope, file):
        if envelope.kind != kind:
            problem = f"{path} holds a {envelope.kind} model, where a {kind} model is needed."
            raise NudgeError(problem, cause="kind of model")
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        allowed = ("float32",) if kind == TABLE else ("float32", "int32")
        if any(tensor.dtype.name not in allowed for tensor in tensors.values()):
            raise ValueError("its weights are not float32")
        if _checksum(bytes(envelope.schema), tensors) != envelope.checksum:
            raise ValueError("its checksum does not match")
        yield envelope.format, bytes(envelope.schema), tensors


def load_state(path: str | os.PathLike[str]) -> ModelState:
    with opened(path, TABLE) as (version, described, tensors):
        schema = msgspec.json.decode(migrated(described, version), type=_Schema)
        shares = [member.share for member in schema.members]
        check_schema(schema.encoder, schema.targets, shares)
        nets = [_rebuild_member(schema, index, tensors) for index in range(len(schema.members))]
    return ModelState(schema.encoder, schema.targets, nets, shares, schema.summary)
