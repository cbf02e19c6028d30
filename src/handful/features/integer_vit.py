"""DINOv2 on a CPU: the same network, mostly in 8-bit integers, run by ONNX Runtime."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from numpy.typing import NDArray
from torch import Tensor

from handful.features.integer_graph import FUSED, Graph, Quantised

Rounding = Callable[..., Quantised | str]

_GELU_MINIMUM = -0.17
_GELU_ZERO = 12
"""The level that stands for zero after a GELU, whose negative side is short."""


class IntegerViT:
    """Maps uint8 RGB images, NHWC, to the class tokens of timm's `vit`."""

    def __init__(self, vit: Any, mean: Tensor, std: Tensor) -> None:
        graph = Graph()
        tokens = _tokens(graph, vit, "image", 255 * mean.flatten(), 255 * std.flatten())
        for block in vit.blocks:
            # Rounding in the first block ruins the features of images with a plain background.
            rounded = _as_it_is if block is vit.blocks[0] else graph.quantised
            class_token_only = block is vit.blocks[-1]
            tokens = _attended(graph, block, tokens, rounded, class_token_only)
            tokens = _fed_forward(graph, block, tokens, rounded)
        shape = (*vit.patch_embed.img_size, 3)
        image = onnx.helper.make_tensor_value_info("image", onnx.TensorProto.UINT8, shape)
        model = graph.serialised(image, _normalised(graph, vit.norm, tokens))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # an image for each core beats all cores on each image
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def __call__(self, images: NDArray[np.uint8]) -> NDArray[np.float32]:
        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            return np.concatenate(list(threads.map(self._embed, images)))

    def _embed(self, image: NDArray[np.uint8]) -> Any:
        return self._session.run(None, {"image": image})[0]


def _tokens(graph: Graph, vit: Any, image: str, mean: Tensor, std: Tensor) -> str:
    """From (side, side, 3) to (tokens, width). This first product stays in float."""
    across, side = vit.patch_embed.grid_size[0], vit.patch_embed.patch_size[0]
    covered = graph.add("Slice", image, [0, 0], [across * side] * 2)
    patches = graph.add("Reshape", covered, [across, side, across, side * 3])
    patches = graph.add(
        "Reshape", graph.add("Transpose", patches, perm=[0, 2, 1, 3]), [across**2, -1]
    )
    patches = graph.add("Cast", patches, to=onnx.TensorProto.FLOAT)
    weight = vit.patch_embed.proj.weight.permute(2, 3, 1, 0) / std[:, None]
    bias = vit.patch_embed.proj.bias - mean @ weight.sum(dim=(0, 1))
    tokens = graph.add("Gemm", patches, weight.flatten(end_dim=2), bias)
    return graph.add("Add", graph.add("Concat", vit.cls_token[0], tokens, axis=0), vit.pos_embed[0])


def _attended(
    graph: Graph, block: Any, tokens: str, rounded: Rounding, class_token_only: bool
) -> str:
    attention, normalised = block.attn, _normalised(graph, block.norm1, tokens)
    asking = answering = rounded(normalised)
    if class_token_only:
        tokens = graph.add("Slice", tokens, [0], [1])
        asking = rounded(graph.add("Slice", normalised, [0], [1]))
    products = map(graph.product, (asking, answering, answering), attention.qkv.weight.chunk(3))
    inputs = [*(graph.add("Unsqueeze", each, [0]) for each in products), attention.qkv.bias]
    mixed = graph.add("MultiHeadAttention", *inputs, num_heads=attention.num_heads, domain=FUSED)
    change = rounded(graph.add("Squeeze", mixed, [0]))
    return _plus(graph, tokens, change, attention.proj, block.ls1.gamma)


def _fed_forward(graph: Graph, block: Any, tokens: str, rounded: Rounding) -> str:
    normalised = rounded(_normalised(graph, block.norm2, tokens))
    hidden = graph.product(normalised, block.mlp.fc1.weight)
    hidden = graph.add("BiasGelu", hidden, block.mlp.fc1.bias, domain=FUSED)
    change = rounded(hidden, _GELU_MINIMUM, _GELU_ZERO)
    return _plus(graph, tokens, change, block.mlp.fc2, block.ls2.gamma)


def _as_it_is(tokens: str, *_: float) -> str:
    return tokens


def _normalised(graph: Graph, norm: Any, tokens: str) -> str:
    return graph.add("LayerNormalization", tokens, norm.weight, norm.bias, epsilon=norm.eps)


def _plus(graph: Graph, tokens: str, change: Quantised | str, layer: Any, gains: Tensor) -> str:
    """`tokens + gains * layer(change)`."""
    product = graph.product(change, layer.weight * gains[:, None])
    return graph.add("Add", tokens, graph.add("Add", product, layer.bias * gains))
