"""Near-duplicates, such as bursts and video frames, gathered into groups."""

from typing import NamedTuple

import torch
from torch import Tensor

from handful.features.blocks import sample
from handful.features.neighbours import Neighbours, neighbour_graph

_SAMPLE = 500
_NEIGHBOUR_RANK = 10
_NEAR = 0.1
"""A near-duplicate's squared distance, as a share of an ordinary look-alike's."""
_ALWAYS_NEAR, _MANY_COLUMNS = 0.995, 32
"""In many columns this cosine is no chance, even in a pool that is nothing but long bursts."""
_MAX_PASSES = 4


class Groups(NamedTuple):
    leaders: Tensor
    """The row that stands for each group, in rising order."""
    group_of: Tensor
    """For each row, a position in `leaders`."""
    graph: Neighbours
    """Among the leaders."""


def group_duplicates(points: Tensor, k: int) -> Groups:
    """Group unit `points`, and find the `k` nearest neighbours among the groups."""
    leaders = group_of = torch.arange(len(points), device=points.device)
    threshold = _duplicate_cosine(points)
    graph = neighbour_graph(points, k)
    # A burst larger than a neighbour list gets several leaders, which the next pass joins.
    for _ in range(_MAX_PASSES):
        followed = _leaders_followed(graph, threshold)
        kept, places = followed.unique(return_inverse=True)
        if len(kept) == len(leaders):
            break
        full_lists = bool((graph.cosines[:, -1] >= threshold).any())
        leaders, group_of = leaders[kept], places[group_of]
        graph = neighbour_graph(points[leaders], k)
        if not full_lists:
            break
    return Groups(leaders, group_of, graph)


def _duplicate_cosine(points: Tensor) -> float:
    """Judged on a thin sample, where a point's tenth neighbour is not from its own burst."""
    everyone = torch.arange(len(points), device=points.device)
    drawn = points[sample(everyone, _SAMPLE, torch.Generator().manual_seed(0))]
    surely = _ALWAYS_NEAR if points.shape[1] >= _MANY_COLUMNS else 1 - 1e-5
    if len(drawn) <= _NEIGHBOUR_RANK:
        return surely
    look_alike = float(neighbour_graph(drawn, _NEIGHBOUR_RANK).cosines[:, -1].median())
    return min(1 - _NEAR * (1 - look_alike), surely)


def _leaders_followed(graph: Neighbours, threshold: float) -> Tensor:
    """For each point, itself or an earlier near-duplicate that follows nobody, so none chain."""
    own = torch.arange(len(graph.rows), device=graph.rows.device)
    followed = own.clone()
    links = (graph.cosines >= threshold) & (graph.rows < own[:, None])
    undecided = links.any(dim=1)
    for _ in range(graph.rows.shape[1]):
        waiting = undecided.nonzero()[:, 0]
        near, linked = graph.rows[waiting], links[waiting]
        to_leader = linked & ~undecided[near] & (followed[near] == near)
        follows = to_leader.any(dim=1)
        leads = ~follows & ~(linked & undecided[near]).any(dim=1)
        nearest_leader = near.gather(1, to_leader.byte().argmax(dim=1, keepdim=True))[:, 0]
        followed[waiting[follows]] = nearest_leader[follows]
        undecided[waiting[follows | leads]] = False
    return followed
