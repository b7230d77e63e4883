"""The model file: safetensors, with the schema as JSON in its metadata. Never a pickle."""

import hashlib
import os
from collections.abc import Mapping

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from nudgenet.engine.layout import Curve, Shape
from nudgenet.engine.net import Net
from nudgenet.errors import NudgeError
from nudgenet.model.model import Model
from nudgenet.model.summary import Summary
from nudgenet.model.targets import Target, heads_of
from nudgenet.table.encoder import Encoder
from nudgenet.table.writing import replacing

FORMAT_VERSION = 1


class _Member(msgspec.Struct):
    share: float
    activations: tuple[str, ...]
    curves: tuple[Curve, ...]


class _Schema(msgspec.Struct):
    encoder: Encoder
    targets: tuple[Target, ...]
    members: tuple[_Member, ...]
    summary: Summary


def _checksum(schema: str, tensors: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(schema.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype.name} {list(tensor.shape)}".encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()


def to_bytes(model: Model) -> bytes:
    members = tuple(
        _Member(share, net.shape.activations, net.shape.curves)
        for net, share in zip(model.members, model.shares, strict=True)
    )
    schema = msgspec.json.encode(_Schema(model.encoder, model.targets, members, model.summary))
    tensors = {
        # safetensors would save a strided view with the wrong values.
        f"member{member}.layer{index}.{part}": np.ascontiguousarray(values)
        for member, net in enumerate(model.members)
        for index, layer in enumerate(net.layers)
        for part, values in layer._asdict().items()
    }
    metadata = {
        "nudgenet_format": str(FORMAT_VERSION),
        "schema": schema.decode(),
        "checksum": _checksum(schema.decode(), tensors),
    }
    return safetensors.numpy.save(tensors, metadata)


def save(model: Model, path: str | os.PathLike[str]) -> None:
    with replacing(path) as draft:
        draft.write_bytes(to_bytes(model))


def _rebuild_member(schema: _Schema, member: int, tensors: Mapping[str, np.ndarray]) -> Net:
    """The kernels trust a shape, so every size is checked against the tensors really present."""
    encoder, described = schema.encoder, schema.members[member]
    layers = [
        [tensors[f"member{member}.layer{index}.{part}"] for part in ("weights", "bias")]
        for index in range(len(described.activations))
    ]
    shape = Shape(
        encoder.scaler.n_numbers,
        tuple(len(bias) for _, bias in layers),
        described.activations,
        heads_of(schema.targets),
        described.curves,
        encoder.n_codes,
        encoder.n_slots,
    )
    expected = [(block[1], width) for block, width in zip(shape.blocks, shape.widths, strict=True)]
    if (
        [weights.shape for weights, _ in layers] != expected
        or shape.widths[-1] != sum(head.width for head in shape.heads)
        or len(shape.curves) not in (0, encoder.scaler.n_curves)
        or any(min(curve) < 0 for curve in shape.curves)
    ):
        raise ValueError("its schema does not match its weights")
    net = Net.from_layers(shape, layers)
    if not np.isfinite(net.parameters).all():
        raise ValueError("a weight is not a finite number")
    return net


def is_model_file(path: str) -> bool:
    """By its name, or by how safetensors begins: a header's length, then its opening brace."""
    if path.endswith(".nudge") or not os.path.isfile(path):
        return path.endswith(".nudge")
    with open(path, "rb") as file:
        return file.read(9)[4:] == b"\0\0\0\0{"


def load(path: str | os.PathLike[str]) -> Model:
    """Open a saved model. Opening one never runs code from the file."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            version = int(metadata["nudgenet_format"])
            if version > FORMAT_VERSION:
                raise NudgeError(
                    f"{path} has model format {version}, and this nudgenet reads up to "
                    f"{FORMAT_VERSION}. Upgrade nudgenet to open it."
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if _checksum(metadata["schema"], tensors) != metadata["checksum"]:
            raise ValueError("its checksum does not match")
        schema = msgspec.json.decode(metadata["schema"], type=_Schema)
        nets = [_rebuild_member(schema, index, tensors) for index in range(len(schema.members))]
    except NudgeError:
        raise
    except OSError as error:
        raise NudgeError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError) as error:
        raise NudgeError(
            f"{path} is damaged, or is not a nudgenet model ({error}). "
            "Restore it from a copy, or train it again."
        ) from error
    shares = [member.share for member in schema.members]
    return Model(schema.encoder, schema.targets, nets, shares, schema.summary)
