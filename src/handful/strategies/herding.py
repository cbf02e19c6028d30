"""Greedy kernel coverage (Bae, Noh & Sutherland, 2024), which several strategies build on."""

import math
from collections.abc import Callable
from itertools import combinations_with_replacement

import torch
from torch import Tensor

from handful.features.blocks import block_rows, map_blocks
from handful.features.products import inner_products

Kernel = Callable[[Tensor], Tensor]
"""Turns cosines into similarities from 0 to 1, in place, and never reverses their order."""

_TILE = 512
_LOWEST_EXPONENT = -60
"""Of 2. Smaller numbers count for nothing, and the smallest are slow to compute with."""


def herd(
    points: Tensor, labelled: Tensor, n: int, weights: Tensor | None = None, width: float = 1.0
) -> Tensor:
    """`cover`, with the Gaussian kernel k = exp(-|z - z'|² / width²)."""
    rate = 2 / width**2 / math.log(2)  # |z - z'|² = 2 - 2 cos, and exp2 is the faster exponential

    def gaussian(cosines: Tensor) -> Tensor:
        return cosines.sub_(1).mul_(rate).clamp_(_LOWEST_EXPONENT, 0).exp2_()

    return cover(points, labelled, n, gaussian, weights)


def cover(
    points: Tensor, labelled: Tensor, n: int, kernel: Kernel, weights: Tensor | None = None
) -> Tensor:
    """The positions of `n` unit `points` that, one after another, best cover all the others.

    With m a point's largest k to anything labelled or picked, the gain of x is the weighted sum
    over points of max(k(point, x) - m, 0). A pick raises m for its own neighbourhood alone, so
    only those points' terms are taken off the gains.
    """

    def similarity(a: Tensor, b: Tensor) -> Tensor:
        return kernel(inner_products(a, b))

    mass = points.new_ones(len(points)) if weights is None else weights
    covered = torch.zeros_like(mass)
    if len(labelled):
        covered = kernel(
            map_blocks(lambda z: inner_products(z, labelled).amax(dim=1), points, len(labelled))
        )

    gains = torch.zeros_like(mass)
    tiles = [slice(start, start + _TILE) for start in range(0, len(points), _TILE)]
    for a, b in combinations_with_replacement(tiles, 2):  # k is symmetric: a tile serves twice
        k = similarity(points[a], points[b])
        gains[a] += (k - covered[b]).clamp_(min=0) @ mass[b]
        if a != b:
            gains[b] += mass[a] @ k.sub_(covered[a, None]).clamp_(min=0)

    picks = [int(gains.argmax())]
    while len(picks) < n:
        gains[picks[-1]] = -math.inf
        rise = (kernel(points @ points[picks[-1]]) - covered).clamp_(min=0)
        for raised in rise.nonzero()[:, 0].split(block_rows(4 * len(points))):
            terms = similarity(points[raised], points).sub_(covered[raised, None]).clamp_(min=0)
            gains -= mass[raised] @ terms.clamp_(max=rise[raised, None])
        covered += rise
        picks.append(int(gains.argmax()))
    return torch.tensor(picks[:n], dtype=torch.long, device=points.device)
