"""Seeded k-means on any device."""

import torch
from torch import Tensor

from handful.features.blocks import map_blocks


def nearest_centre(points: Tensor, centres: Tensor) -> Tensor:
    half_norms = centres.square().sum(dim=1) / 2
    return map_blocks(
        lambda block: torch.addmm(-half_norms, block, centres.T).argmax(dim=1), points, len(centres)
    )


def lloyd(points: Tensor, centres: Tensor, steps: int) -> Tensor:
    """Refine `centres`. One that loses all its points stays where it is."""
    for _ in range(steps):
        cells = nearest_centre(points, centres)
        sizes = torch.bincount(cells, minlength=len(centres))[:, None]
        sums = torch.zeros_like(centres).index_add_(0, cells, points)
        centres = torch.where(sizes > 0, sums / sizes.clamp(min=1), centres)
    return centres
