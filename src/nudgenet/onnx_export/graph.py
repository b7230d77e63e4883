"""An ONNX graph, written as NumPy: each operation on a `Tensor` adds a node.

So the formulas that `predict` runs on arrays, such as a date's cycles, can be run on these too.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

_OPSETS = [helper.make_opsetid("", 20), helper.make_opsetid("ai.onnx.ml", 3)]
_ARITHMETIC = {"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow"}
_ARITHMETIC |= {"negative": "Neg", "absolute": "Abs", "floor": "Floor", "sqrt": "Sqrt"}
_ARITHMETIC |= {"sin": "Sin", "exp": "Exp", "tanh": "Tanh", "maximum": "Max", "minimum": "Min"}
_ARITHMETIC |= {"log": "Log", "matmul": "MatMul"}
_LOGIC = {"less": "Less", "greater": "Greater", "greater_equal": "GreaterOrEqual"}
_LOGIC |= {"equal": "Equal", "bitwise_and": "And", "bitwise_or": "Or", "invert": "Not"}


def _type_of(dtype: DTypeLike) -> int:
    own = np.dtype(dtype)
    return helper.np_dtype_to_tensor_dtype(np.dtype(object) if own.kind == "U" else own)


class Graph:
    def __init__(self, reserved: Sequence[str]) -> None:
        """Its own names start with a prefix that none of the `reserved` does."""
        self._prefix = "_"
        while any(name.startswith(self._prefix) for name in reserved):
            self._prefix += "_"
        self._numbers = itertools.count()
        self.nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []

    def new(self, dtype: DTypeLike) -> "Tensor":
        return Tensor(self, f"{self._prefix}{next(self._numbers)}", dtype)

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[str | None], doc: str) -> Any:
        self._inputs.append(helper.make_tensor_value_info(name, _type_of(dtype), shape, doc))
        return Tensor(self, name, dtype)

    def tensor(self, value: Any, dtype: DTypeLike | None = None) -> Any:
        """A constant, unless the value is a tensor already."""
        if isinstance(value, Tensor):
            return value
        array = np.asarray(value, dtype)
        constant = self.new(array.dtype)
        self._constants.append(numpy_helper.from_array(array, constant.name))
        return constant

    def node(self, operator: str, operands: Sequence[Any], dtype: DTypeLike, **options: Any) -> Any:
        names, result = [self.tensor(each).name for each in operands], self.new(dtype)
        self.nodes.append(helper.make_node(operator, names, [result.name], **options))
        return result

    def finish(self, outputs: Mapping[str, "Tensor"]) -> onnx.ModelProto:
        """Every output has one value for each row."""
        naming = [helper.make_node("Identity", [own.name], [name]) for name, own in outputs.items()]
        declared = [
            helper.make_tensor_value_info(name, _type_of(own.dtype), ["rows"])
            for name, own in outputs.items()
        ]
        nodes = self.nodes + naming
        graph = helper.make_graph(nodes, "nudgenet", self._inputs, declared, self._constants)
        return helper.make_model_gen_version(graph, opset_imports=_OPSETS, producer_name="nudgenet")


class Tensor(NDArrayOperatorsMixin):
    """A constant takes the type of the tensor that it is combined with."""

    def __init__(self, graph: Graph, name: str, dtype: DTypeLike) -> None:
        self.graph, self.name, self.dtype = graph, name, np.dtype(dtype)

    def apply(self, operator: str, *operands: Any, **options: Any) -> Any:
        """An operator of ONNX's own, whose result has this tensor's type."""
        return self.graph.node(operator, [self, *operands], self.dtype, **options)

    def _alike(self, values: Sequence[Any]) -> list["Tensor"]:
        return [self.graph.tensor(value, self.dtype) for value in values]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **_: Any) -> Any:
        name = ufunc.__name__
        if name == "cos":  # Some runtimes have no cosine of doubles.
            return np.sin(self + np.pi / 2)
        if name in _LOGIC:
            return self.graph.node(_LOGIC[name], self._alike(operands), bool)
        return self.graph.node(_ARITHMETIC[name], self._alike(operands), self.dtype)

    def __array_function__(self, function: Callable, types: Any, args: Any, kwargs: Any) -> Any:
        if function is np.hstack:
            return self.graph.node("Concat", args[0], self.dtype, axis=1)
        if function is np.where:
            condition, *choices = args
            chosen = next(each for each in choices if isinstance(each, Tensor))
            return self.graph.node("Where", [condition, *chosen._alike(choices)], chosen.dtype)
        return NotImplemented

    def __getitem__(self, key: Any) -> Any:
        """`[indices]` for rows, `[:, columns]`, or `[:, None]`."""
        if not isinstance(key, tuple):
            return self.apply("Gather", key)
        columns = key[1]
        if columns is None:
            return self.apply("Unsqueeze", [1])
        if isinstance(columns, slice):
            return self.apply("Slice", [columns.start], [columns.stop], [1])
        return self.apply("Gather", columns, axis=1)

    def astype(self, dtype: DTypeLike) -> Any:
        return self.graph.node("Cast", [self], dtype, to=_type_of(dtype))

    def sum(self, axis: int, keepdims: bool = False) -> Any:
        return self.apply("ReduceSum", [axis], keepdims=int(keepdims))

    def argmax(self, axis: int) -> Any:
        return self.graph.node("ArgMax", [self], np.int64, axis=axis, keepdims=0)

    def clip(self: Any, lowest: Any, highest: Any) -> Any:
        """NaN stays NaN, which ONNX's own Clip does not promise."""
        return np.where(self < lowest, lowest, np.where(self > highest, highest, self))

    def trimmed(self) -> Any:
        """Strings without their outer spaces, on a new last axis. Blanks may leave it empty."""
        pieces = self.apply("StringSplit", maxsplit=0)
        self.graph.nodes[-1].output.append(self.graph.new(np.int64).name)  # Their counts.
        return pieces

    def looked_up(self, numbers: Mapping[str, int], default: int) -> Any:
        return self.graph.node(
            "LabelEncoder",
            [self],
            np.int64,
            domain="ai.onnx.ml",
            keys_strings=list(numbers),
            values_int64s=list(numbers.values()),
            default_int64=default,
        )
