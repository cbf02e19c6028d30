"""Greedy kernel coverage (Bae, Noh & Sutherland, 2024), which several strategies build on."""

import torch
from torch import Tensor

from handful.features.blocks import map_blocks
from handful.features.neighbours import best_cosine

_REFRESHED_TOGETHER = 32


def herd(
    points: Tensor, labelled: Tensor, n: int, weights: Tensor | None = None, width: float = 1.0
) -> Tensor:
    """The positions of `n` unit `points` that, one after another, best cover all the others.

    With k = exp(-|z - z'|² / width²), and m a point's largest k to anything labelled or picked,
    the gain of x is the weighted sum over points of max(k(point, x) - m, 0). Gains only fall, so
    a stale gain is an upper bound and only the leaders need to be computed again.
    """

    def kernel(cosines: Tensor) -> Tensor:
        return cosines.sub_(1).mul_(2 / width**2).exp_()

    def gains_of(positions: Tensor) -> Tensor:
        return kernel(points[positions] @ points.T).sub_(covered).clamp_(min=0) @ mass

    mass = points.new_ones(len(points)) if weights is None else weights
    covered = kernel(best_cosine(points, labelled)) if len(labelled) else torch.zeros_like(mass)
    gains = map_blocks(gains_of, torch.arange(len(points), device=points.device), len(points))
    fresh = torch.ones_like(gains, dtype=torch.bool)
    picks: list[int] = []
    while len(picks) < n:
        best = int(gains.argmax())
        if fresh[best]:
            picks.append(best)
            covered = torch.maximum(covered, kernel(points @ points[best]))
            gains[best] = -1
            fresh = gains <= 0
        else:
            leaders = (
                gains.masked_fill(fresh, -1).topk(min(_REFRESHED_TOGETHER, len(gains))).indices
            )
            leaders = leaders[~fresh[leaders]]
            gains[leaders] = gains_of(leaders)
            fresh[leaders] = True
    return torch.tensor(picks, device=points.device)
