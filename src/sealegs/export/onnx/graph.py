"""An ONNX graph under construction."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

OPSET = 18
_IR_VERSION = 8  # the oldest that has this opset, so that old runtimes open the model

Operand = Any
"""The name of a value in the graph, or an array, which becomes a constant."""


def element_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    """`batch` is JAX's symbol for the first dimension of every input, which is left open."""

    def __init__(self, batch: Any) -> None:
        self._batch, self._numbers = batch, itertools.count()
        self._proto = onnx.GraphProto(name="policy")
        self._names: dict[tuple[Any, ...], str] = {}

    def input(self, name: str, dtype: Any, shape: Sequence[int]) -> str:
        self._proto.input.append(_declared(name, dtype, shape))
        return name

    def output(self, name: str, value: Operand, dtype: Any, shape: Sequence[int]) -> None:
        whole = self.add("Expand", self.cast(value, dtype), self.shape([self._batch, *shape]))
        self._proto.node.append(helper.make_node("Identity", [whole], [name]))
        self._proto.output.append(_declared(name, dtype, shape))

    def add(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        """Add a node, unless there is one like it, and return the name of its result."""
        inputs = list(map(self._name, operands))
        if (key := (operator, *inputs, repr(attributes))) not in self._names:
            self._names[key] = name = f"{operator}:{next(self._numbers)}"
            self._proto.node.append(helper.make_node(operator, inputs, [name], **attributes))
        return self._names[key]

    def cast(self, value: Operand, dtype: Any) -> str:
        return self.add("Cast", value, to=element_type(dtype))

    def shape(self, sizes: Sequence[Any]) -> Operand:
        """A shape in which some sizes may be multiples of the batch."""
        is_open = np.array([not isinstance(size, int | np.integer) for size in sizes], bool)
        each = integers(
            x // self._batch if wide else x for x, wide in zip(sizes, is_open, strict=True)
        )
        if not is_open.any():
            return each
        rows = self.add("Shape", self._proto.input[0].name, end=1)
        return self.add("Mul", each, self.add("Where", is_open, rows, integers([1])))

    def splice(self, model: onnx.ModelProto, value: Operand) -> str:
        """Apply another model, which has one input and one output."""
        other = onnx.compose.add_prefix(model, f"module:{next(self._numbers)}/").graph
        self._proto.node.append(
            helper.make_node("Identity", [self._name(value)], [other.input[0].name])
        )
        self._proto.node.extend(other.node)
        self._proto.initializer.extend(other.initializer)
        return str(other.output[0].name)

    def model(self) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model(
            self._proto, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="sealegs"
        )

    def _name(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand)
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._names:
            self._names[key] = name = f"constant:{next(self._numbers)}"
            self._proto.initializer.append(numpy_helper.from_array(array, name))
        return self._names[key]


def integers(values: Any) -> Operand:
    return np.array(list(values), np.int64)


def _declared(name: str, dtype: Any, shape: Sequence[int]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, element_type(dtype), ["batch", *map(int, shape)])
