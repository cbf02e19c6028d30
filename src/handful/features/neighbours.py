"""Nearest neighbours among unit vectors, without a pool-by-pool matrix."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from handful.features.blocks import block_rows, sample
from handful.features.kmeans import lloyd
from handful.features.products import inner_products

EXACT_UP_TO = 12_000
"""Larger pools are searched cell by cell, which misses a few of the true neighbours."""

_POINTS_AT_A_TIME = 32_768
_FEWEST_QUERIES = 128  # below this, a product waits on memory
_CELLS_PROBED = 8
_POINTS_TO_PLACE_A_CELL = 40


class Neighbours(NamedTuple):
    """For each query, the most similar first."""

    cosines: Tensor
    rows: Tensor


def nearest(queries: Tensor, points: Tensor, k: int) -> Neighbours:
    """Each query's `k` nearest points, exactly. Either may be in half precision."""
    k = min(k, len(points))
    if len(points) > _POINTS_AT_A_TIME:
        found = nearest(queries, points[:_POINTS_AT_A_TIME], k)
        for start in range(_POINTS_AT_A_TIME, len(points), _POINTS_AT_A_TIME):
            cosines, rows = nearest(queries, points[start : start + _POINTS_AT_A_TIME], k)
            found = _best_of(found, Neighbours(cosines, start + rows))
        return found
    points = points.float()
    blocks = queries.split(max(block_rows(max(points.shape)), _FEWEST_QUERIES))
    tops = [inner_products(block.float(), points).topk(k) for block in blocks]
    return Neighbours(torch.cat([t.values for t in tops]), torch.cat([t.indices for t in tops]))


def neighbour_graph(points: Tensor, k: int) -> Neighbours:
    """Each point's `k` nearest other points, or all the others where there are fewer."""
    k = min(k, len(points) - 1)
    exact = len(points) <= EXACT_UP_TO
    cosines, rows = nearest(points, points, k + 1) if exact else _nearest_by_cell(points, k + 1)
    return without_self(Neighbours(cosines, rows), torch.arange(len(points), device=rows.device))


def without_self(found: Neighbours, own: Tensor) -> Neighbours:
    """One fewer for each query. Among copies it need not come first in its list, nor be in it."""
    others = (found.rows == own[:, None]).byte().argsort(dim=1, stable=True)[:, :-1]
    return Neighbours(found.cosines.gather(1, others), found.rows.gather(1, others))


def _best_of(first: Neighbours, second: Neighbours) -> Neighbours:
    cosines, order = torch.cat([first.cosines, second.cosines], dim=1).topk(first.rows.shape[1])
    return Neighbours(cosines, torch.cat([first.rows, second.rows], dim=1).gather(1, order))


def _nearest_by_cell(points: Tensor, k: int) -> Neighbours:
    """Split the pool into k-means cells, and search each point's few nearest cells."""
    everyone = torch.arange(len(points), device=points.device)
    n_cells = 2 * math.isqrt(len(points))
    drawn = points[
        sample(everyone, _POINTS_TO_PLACE_A_CELL * n_cells, torch.Generator().manual_seed(0))
    ].float()
    centres = torch.nn.functional.normalize(lloyd(drawn, drawn[:n_cells], steps=4))
    probed = nearest(points, centres, _CELLS_PROBED).rows

    # A place that no search fills keeps the point itself, at a cosine that carries no weight.
    cosines = centres.new_full((len(points), k), -1.0)
    rows = everyone[:, None].repeat(1, k)
    residents = _group(probed[:, 0], n_cells)
    visitors = _group(probed.flatten(), n_cells)
    for members, visits in zip(residents, visitors, strict=True):
        if len(members) == 0:
            continue
        queries = visits // _CELLS_PROBED
        found = nearest(points[queries], points[members], k)
        cosines[queries], rows[queries] = _best_of(
            Neighbours(cosines[queries], rows[queries]),
            Neighbours(found.cosines, members[found.rows]),
        )
    return Neighbours(cosines, rows)


def _group(cells: Tensor, n_cells: int) -> tuple[Tensor, ...]:
    """For each cell, the positions in `cells` that name it."""
    sizes = torch.bincount(cells, minlength=n_cells).tolist()
    return torch.split(cells.argsort(stable=True), sizes)
