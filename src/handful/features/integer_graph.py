"""An ONNX graph, written one operator at a time, with matrix products in 8-bit integers.

Each token and each row of weights has a scale of its own (Dettmers et al., 2022). So nothing is
calibrated on images, and an image's features do not depend on the others in its batch.
"""

from typing import Any, Final, NamedTuple

import numpy as np
import onnx
import torch
from torch import Tensor

FUSED: Final = "com.microsoft"
"""The domain of ONNX Runtime's fused operators."""

_OPSET, _IR_VERSION = 20, 9
_LEVELS = 255
_SMALLEST_STEP = 1e-12


class Quantised(NamedTuple):
    """Tokens as `(levels - zero) * steps`, with one step for each token."""

    levels: str
    steps: str
    zero: np.uint8


class Graph:
    """Values are names. An operator's inputs are values, or constants of any kind."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"value {len(self._nodes)}"
        self._nodes.append(onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def quantised(self, tokens: str, lowest: float | None = None, zero: int = 128) -> Quantised:
        """With `lowest`, the `zero` levels below zero reach at least that far down."""
        sizes = self.add("Abs", tokens) if lowest is None else tokens
        largest = self.add("ReduceMax", sizes, [1], keepdims=0)
        steps = self.add("Div", largest, np.float32(_LEVELS - zero))
        steps = self.add("Max", steps, np.float32(-lowest / zero if lowest else _SMALLEST_STEP))
        zeros = self.add("Expand", np.uint8(zero), self.add("Shape", steps))
        levels = self.add("QuantizeLinear", tokens, steps, zeros, axis=0)
        return Quantised(levels, self.add("Unsqueeze", steps, [1]), np.uint8(zero))

    def product(self, tokens: Quantised | str, weight: Tensor) -> str:
        """`tokens @ weight.T`, in float unless the tokens have been quantised."""
        if isinstance(tokens, str):
            return self.add("MatMul", tokens, weight.T)
        levels, steps = quantised_weights(weight)
        inputs = tokens.levels, levels.T, np.float32(1), steps, tokens.zero
        return self.add(
            "Mul", self.add("MatMulIntegerToFloat", *inputs, domain=FUSED), tokens.steps
        )

    def serialised(self, given: onnx.ValueInfoProto, output: str) -> bytes:
        result = onnx.helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)
        graph = onnx.helper.make_graph(self._nodes, "backbone", [given], [result], self._constants)
        opsets = [onnx.helper.make_opsetid("", _OPSET), onnx.helper.make_opsetid(FUSED, 1)]
        model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        return bytes(model.SerializeToString())

    def _constant(self, value: Any) -> str:
        name = f"constant {len(self._constants)}"
        self._constants.append(onnx.numpy_helper.from_array(np.asarray(value), name))
        return name


def quantised_weights(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Levels in int8, and a step for each row.

    Without VNNI, an x86 chip adds each two neighbouring products in 16 bits, and clips the sum.
    Two levels of one sign that add up to 128 at most cannot reach that, so all chips agree.
    """
    largest = weight.abs().amax(dim=1)
    largest_pair = weight.unflatten(1, (-1, 2)).sum(dim=2).abs().amax(dim=1)
    steps = (largest.maximum(largest_pair) / 127).clamp(min=_SMALLEST_STEP)
    return (weight / steps[:, None]).round().to(torch.int8), steps
