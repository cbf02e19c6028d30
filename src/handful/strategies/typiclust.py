"""TypiClust (Hacohen, Dekel & Weinshall, "Active Learning on a Budget: Opposite Strategies Suit
High and Low Budgets", 2022): ask for the most typical row of each cluster that lacks labels.
"""

import heapq
from dataclasses import dataclass

import torch
from torch import Tensor

from handful.features.kmeans import kmeans, nearest_centre
from handful.features.neighbours import nearest
from handful.strategies.base import Round
from handful.strategies.geometry import SampledStrategy, unit_embeddings

MAX_CLUSTERS = 500
NEIGHBOURS = 20


@dataclass
class TypiClust(SampledStrategy):
    classes_needed = 0

    def choose(self, state: Round, rows: Tensor, n: int) -> Tensor:
        points = unit_embeddings(state, torch.cat([rows, state.examples.rows]))
        k = min(len(state.examples.rows) + n, MAX_CLUSTERS)
        clusters = nearest_centre(points, kmeans(points, k, state.generator))
        return visit_clusters(points[: len(rows)], clusters[: len(rows)], clusters[len(rows) :], n)


def visit_clusters(points: Tensor, clusters: Tensor, labelled_clusters: Tensor, n: int) -> Tensor:
    """Again and again, take from the largest of the clusters with the fewest labels or picks."""
    unlabelled = clusters.bincount().tolist()
    labels = labelled_clusters.bincount(minlength=len(unlabelled)).tolist()
    queue = [(labels[c], -labels[c] - size, c) for c, size in enumerate(unlabelled) if size]
    heapq.heapify(queue)
    waiting: dict[int, list[int]] = {}
    picks: list[int] = []
    while len(picks) < n:
        n_labels, negative_size, cluster = heapq.heappop(queue)
        if cluster not in waiting:
            members = (clusters == cluster).nonzero()[:, 0]
            order = _distance_to_neighbours(points[members]).argsort(stable=True, descending=True)
            waiting[cluster] = members[order].tolist()
        picks.append(waiting[cluster].pop())
        if waiting[cluster]:
            heapq.heappush(queue, (n_labels + 1, negative_size, cluster))
    return torch.tensor(picks, device=points.device)


def _distance_to_neighbours(members: Tensor) -> Tensor:
    """Orders as the inverse of the paper's typicality does, with no division by zero."""
    cosines = nearest(members, members, NEIGHBOURS + 1).cosines[:, 1:]
    return (2 - 2 * cosines).clamp(min=0).sqrt().sum(dim=1)
