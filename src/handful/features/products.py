"""The matrix product that most of a round's time goes to."""

import torch
import torch.nn.functional as F
from torch import Tensor

_WORTH_CONVERTING = 1 << 23
"""Multiplications below which handing tensors to oneDNN costs more than it saves."""


def inner_products(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b.T`, for matrices that need no gradient.

    On x86, torch gives float32 products to MKL, which leaves AVX-512 unused on AMD processors.
    oneDNN, which torch also ships, is twice as fast there, at the same precision.
    """
    plain = a.device.type != "cpu" or a.dtype != torch.float32
    if plain or a.numel() * len(b) < _WORTH_CONVERTING or not torch.backends.mkldnn.is_available():
        return a @ b.T
    return F.linear(a.to_mkldnn(), b).to_dense()
