"""Seeded k-means on any device."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from handful.features.blocks import block_rows, map_blocks, sample
from handful.features.products import inner_products

Distances = Callable[[Tensor | slice, Tensor], Tensor]
"""Squared distances from some points (down the rows) to others, both given by position."""

_STEPS = 5
_PROPOSALS = 128
_COINCIDENT = 1e-5
"""Below this share of two squared norms, a squared distance is rounding error."""


def kmeans(points: Tensor, k: int, generator: torch.Generator) -> Tensor:
    """The centres of `k` clusters, for `k <= len(points)`. Where points coincide, centres may."""
    first = sample(torch.arange(len(points), device=points.device), 1, generator)
    seeds = plus_plus(euclidean(points), len(points), first, k, generator)
    return lloyd(points, points[seeds], _STEPS)


def euclidean(points: Tensor) -> Distances:
    """Between `points`, which may be in half precision."""
    norms = map_blocks(lambda block: block.float().norm(dim=1).square(), points, points.shape[1])
    return lambda a, b: squared_distances(
        inner_products(points[a].float(), points[b].float()), norms[a], norms[b]
    )


def squared_distances(products: Tensor, norms_down: Tensor, norms_across: Tensor) -> Tensor:
    """|a - b|² from a · b, which it overwrites, and the squared norms. Copies come out at 0."""
    shrink = 1 - _COINCIDENT
    distances = products.mul_(-2).add_(norms_down[:, None], alpha=shrink)
    return distances.add_(norms_across, alpha=shrink).clamp_(min=0)


def plus_plus(
    distances: Distances, n_points: int, first: Tensor, k: int, generator: torch.Generator
) -> Tensor:
    """`k` distinct positions by k-means++ (Arthur & Vassilvitskii, 2007), starting with `first`.

    Each is drawn in proportion to its squared distance from the nearest before it. A pass over
    all points for every draw would be slow, so many are proposed from the distances of the last
    pass, and each is accepted with probability (its distance now) / (its distance then). That is
    rejection sampling, and leaves the distribution exactly as it was.
    """
    nearest = torch.full((n_points,), torch.inf, device=first.device)
    picks = latest = first
    while len(picks) < k:
        nearest = nearest.minimum(nearest_distance(distances, n_points, latest))
        nearest[latest] = 0
        totals = nearest.cpu().double().cumsum(dim=0)
        if totals[-1] == 0:  # only copies of the picks are left
            everyone = torch.arange(n_points, device=first.device)
            rest = everyone[~torch.isin(everyone, picks)]
            return torch.cat([picks, sample(rest, k - len(picks), generator)])
        where, bar = torch.rand(2, _PROPOSALS, generator=generator, dtype=torch.double)
        proposed = torch.searchsorted(totals, where * totals[-1], right=True).to(first.device)
        too_near = distances(proposed, proposed).cpu() <= bar * nearest[proposed].cpu()
        too_near |= (proposed[:, None] == proposed).cpu()
        latest = proposed[_accept_in_turn(too_near)]
        picks = torch.cat([picks, latest])
    return picks[:k]


def nearest_distance(distances: Distances, n_points: int, others: Tensor) -> Tensor:
    """Each point's squared distance to the nearest of `others`."""
    size = block_rows(max(len(others), _PROPOSALS))
    blocks = (slice(start, start + size) for start in range(0, n_points, size))
    return torch.cat([distances(block, others).amin(dim=1) for block in blocks])


def nearest_centre(points: Tensor, centres: Tensor) -> Tensor:
    half_norms = centres.square().sum(dim=1) / 2

    def nearest(block: Tensor) -> Tensor:
        return inner_products(block, centres).sub_(half_norms).max(dim=1).indices

    return map_blocks(nearest, points, max(centres.shape))


def lloyd(points: Tensor, centres: Tensor, steps: int) -> Tensor:
    """Refine `centres`. One that loses all its points stays where it is."""
    for _ in range(steps):
        cells = nearest_centre(points, centres)
        sizes = torch.bincount(cells, minlength=len(centres))
        # Unlike index_add_, this adds in a fixed order on a GPU too.
        sums = F.embedding_bag(
            cells.argsort(stable=True), points, sizes.cumsum(0) - sizes, mode="sum"
        )
        centres = torch.where(sizes[:, None] > 0, sums / sizes[:, None].clamp(min=1), centres)
    return centres


def _accept_in_turn(too_near: Tensor) -> list[int]:
    """The proposals that no accepted one before them rules out; row i holds those i rules out."""
    rules_out = too_near.numpy()
    ruled_out = rules_out[0].copy()
    accepted = [0]
    for proposal in range(1, len(rules_out)):
        if not ruled_out[proposal]:
            accepted.append(proposal)
            ruled_out |= rules_out[proposal]
    return accepted
