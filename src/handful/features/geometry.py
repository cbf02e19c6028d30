"""What a pool's own shape says about its classes, before any label is given.

Neighbours mostly share a class. So the directions in which they differ are shrunk (whitening),
and each point is then drawn towards its neighbours (smoothing; Zhou et al., 2004), until one
label can speak for a whole cluster.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from handful.features.blocks import map_blocks, precision_for, sample
from handful.features.duplicates import group_duplicates
from handful.features.neighbours import Neighbours, nearest, neighbour_graph, without_self
from handful.features.products import inner_products

SMOOTHING = 0.93
"""The share of a smoothed point that comes from its neighbours."""

_NEIGHBOURS = 16
_ONE_SIDED = 0.1
"""The weight of a link that only one end has. Such links lead to hubs and across classes."""
_SMOOTHING_STEPS = 16
_COLUMNS_AT_A_TIME = 32
_UPDATED_FROM, _MAX_TURNOVER = 50_000, 0.1
"""In a pool this large, a tenth of the rows may come or go before its geometry is found afresh."""
_WHITENING_NEIGHBOURS = 10
_WHITENING_SAMPLE = 20_000
_WHITENING_FLOOR = 0.3
"""Added to every direction's variance, in units of their mean."""


@dataclass(frozen=True)
class Geometry:
    """Near-duplicates are one point here, so that a burst cannot fill a neighbourhood."""

    leaders: Tensor
    """The row that stands for each group of near-duplicates."""
    group_of: Tensor
    whitening: Tensor
    smoothed: Tensor
    """For each group, at unit length."""
    lengths: Tensor
    """Of the smoothed points, before they were scaled."""
    neighbours: Tensor
    """Each group's nearest groups, with itself in place of any that are missing."""
    reach: Tensor
    """Each group's cosine to its farthest neighbour."""
    smoothing: Tensor
    spare: Tensor
    """How many more rows may come or go."""

    @classmethod
    def of(cls, unit: Tensor, whiten: bool = True, smoothing: float = SMOOTHING) -> Self:
        leaders, group_of, graph = group_duplicates(unit, _neighbour_count(len(unit)))
        whitening = torch.eye(unit.shape[1], device=unit.device)
        if whiten and len(leaders) > 1:
            whitening = neighbour_whitening(unit, leaders, leaders[graph.rows])
        points = _whitened(unit, leaders, whitening)
        graph = Neighbours(-whitening.new_ones(1, 1), leaders.new_zeros(1, 1))
        if len(leaders) > 1:
            graph = neighbour_graph(points, _neighbour_count(len(points)))
            smooth_in_place(points, graph, smoothing)
        lengths = map_blocks(lambda block: block.float().norm(dim=1), points, points.shape[1])
        return cls(
            leaders=leaders,
            group_of=group_of,
            whitening=whitening,
            smoothed=points.div_(lengths[:, None].clamp(min=1e-4).to(points)),
            lengths=lengths,
            neighbours=graph.rows,
            reach=graph.cosines[:, -1].clone(),
            smoothing=lengths.new_tensor(smoothing),
            spare=leaders.new_tensor(_MAX_TURNOVER * len(unit) * (len(unit) >= _UPDATED_FROM)),
        )

    def place(self, new: Tensor, unit: Tensor) -> Tensor:
        """Smoothed features for unit points from outside the pool, whose own are `unit`."""
        pool = _whitened(unit, self.leaders, self.whitening)

        def place_block(block: Tensor) -> Tensor:
            own = F.normalize(inner_products(block.float(), self.whitening))
            cosines, rows = nearest(own, pool, self.neighbours.shape[1])
            shares = F.normalize(_link_weights(cosines, cosines >= self.reach[rows]), p=1)
            return F.normalize(torch.lerp(own, self._pull(rows, shares), self.smoothing))

        return map_blocks(place_block, new, new.shape[1])

    def can_follow(self, changes: int) -> bool:
        return changes <= int(self.spare)

    def followed(self, unit: Tensor, places: Tensor) -> Self:
        """For the pool `unit`, in which each old row has its place in `places`, or -1.

        New rows are smoothed, and the old ones stay put.
        """
        known = self._moved(places, len(unit))
        new = (known.group_of < 0).nonzero()[:, 0]
        changes = len(new) + int((places < 0).sum())
        return replace(known._grown(unit, new) if len(new) else known, spare=self.spare - changes)

    def _moved(self, places: Tensor, n_rows: int) -> Self:
        """Without the groups that have no row left. A new row is in the group -1."""
        stays = places >= 0
        rows, groups = places[stays], self.group_of[stays]
        leaders = torch.full_like(self.leaders, n_rows).scatter_reduce_(0, groups, rows, "amin")
        kept = leaders < n_rows
        numbers = torch.where(kept, kept.cumsum(0) - 1, -1)
        group_of = rows.new_full((n_rows,), -1).index_put_((rows,), numbers[groups])
        if kept.all():
            return replace(self, leaders=leaders, group_of=group_of)
        neighbours = numbers[self.neighbours[kept]]
        return replace(
            self,
            leaders=leaders[kept],
            group_of=group_of,
            smoothed=self.smoothed[kept],
            lengths=self.lengths[kept],
            neighbours=torch.where(neighbours < 0, numbers[kept, None], neighbours),
            reach=self.reach[kept],
        )

    def _grown(self, unit: Tensor, new: Tensor) -> Self:
        """New rows are each other's neighbours too, so a new class keeps to itself."""
        n_groups = len(self.leaders)
        groups = group_duplicates(unit[new], _NEIGHBOURS)
        leaders = torch.cat([self.leaders, new[groups.leaders]])
        points = _whitened(unit, leaders, self.whitening)
        own = points[n_groups:].to(torch.float32, copy=True)
        places = torch.arange(n_groups, len(leaders), device=unit.device)
        cosines, rows = without_self(nearest(own, points, self.neighbours.shape[1] + 1), places)
        del points

        reach = torch.cat([self.reach, cosines[:, -1]])
        shares = F.normalize(_link_weights(cosines, cosines >= reach[rows]), p=1)
        is_new = rows >= n_groups
        from_old = self._pull(rows * ~is_new, shares * ~is_new)
        smoothed = own
        for _ in range(_SMOOTHING_STEPS):
            from_new = F.embedding_bag(
                (rows - n_groups) * is_new, smoothed, per_sample_weights=shares * is_new, mode="sum"
            )
            smoothed = torch.lerp(own, from_old + from_new, self.smoothing)
        return replace(
            self,
            leaders=leaders,
            group_of=self.group_of.index_put((new,), n_groups + groups.group_of),
            smoothed=torch.cat([self.smoothed, F.normalize(smoothed).to(self.smoothed)]),
            lengths=torch.cat([self.lengths, smoothed.norm(dim=1)]),
            neighbours=torch.cat([self.neighbours, rows]),
            reach=reach,
        )

    def _pull(self, groups: Tensor, shares: Tensor) -> Tensor:
        """Weighted sums of smoothed points, as they were before scaling."""
        weights = (shares * self.lengths[groups]).to(self.smoothed)
        return F.embedding_bag(
            groups, self.smoothed, per_sample_weights=weights, mode="sum"
        ).float()


def neighbour_whitening(unit: Tensor, rows: Tensor, neighbours: Tensor) -> Tensor:
    """The inverse square root of the scatter of differences between rows and their neighbours."""
    everyone = torch.arange(len(rows), device=unit.device)
    drawn = sample(everyone, _WHITENING_SAMPLE, torch.Generator().manual_seed(0))
    scatter = torch.zeros(unit.shape[1], unit.shape[1], device=unit.device)
    for others in neighbours[drawn, :_WHITENING_NEIGHBOURS].T:
        differences = (unit[rows[drawn]].float() - unit[others]).T.contiguous()
        scatter += inner_products(differences, differences)
    variances, directions = torch.linalg.eigh(scatter)
    scales = (variances / variances.mean().clamp(min=1e-12) + _WHITENING_FLOOR).rsqrt()
    whitening: Tensor = directions * scales @ directions.T
    return whitening


def smooth_in_place(points: Tensor, graph: Neighbours, smoothing: float) -> None:
    """Iterate Z = (1 - smoothing) X + smoothing P Z, with P the graph's random walk."""
    targets, weights, offsets = _symmetric_links(graph)

    def walk(values: Tensor) -> Tensor:
        return F.embedding_bag(targets, values, offsets, per_sample_weights=weights, mode="sum")

    pull = smoothing / walk(weights.new_ones(len(points), 1))
    for columns in points.split(_COLUMNS_AT_A_TIME, dim=1):
        smoothed = columns.float().contiguous()
        kept = smoothed * (1 - smoothing)
        for _ in range(_SMOOTHING_STEPS):
            smoothed = torch.addcmul(kept, walk(smoothed), pull)
        columns.copy_(smoothed)


def _symmetric_links(graph: Neighbours) -> tuple[Tensor, Tensor, Tensor]:
    """Every link's target and weight, sorted by source, and where each source's links start."""
    rows = graph.rows.int()
    own = torch.arange(len(rows), dtype=rows.dtype, device=rows.device)
    mutual = map_blocks(
        lambda block: (rows[rows[block]] == block[:, None, None]).any(dim=2),
        own,
        rows.shape[1] ** 2,
    )
    starts, weights = own[:, None].expand_as(rows), _link_weights(graph.cosines, mutual)
    # A one-sided link is added the other way too.
    sources = torch.cat([starts.flatten(), rows[~mutual]])
    order, counts = sources.argsort(stable=True), torch.bincount(sources)
    return (
        torch.cat([rows.flatten(), starts[~mutual]])[order],
        torch.cat([weights.flatten(), weights[~mutual]])[order],
        (counts.cumsum(0) - counts).int(),
    )


def _whitened(unit: Tensor, rows: Tensor, whitening: Tensor) -> Tensor:
    precision = precision_for(len(rows), unit.shape[1])
    return map_blocks(
        lambda block: F.normalize(inner_products(unit[block].float(), whitening)).to(precision),
        rows,
        unit.shape[1],
    )


def _link_weights(cosines: Tensor, mutual: Tensor) -> Tensor:
    return cosines.clamp(min=1e-2) ** 3 * torch.where(mutual, 1.0, _ONE_SIDED)


def _neighbour_count(n: int) -> int:
    """Fewer in a small pool, where sixteen would reach into other classes."""
    return min(max(math.isqrt(n) // 2, 1), _NEIGHBOURS)
