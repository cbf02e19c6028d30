"""ProbCover (Yehuda, Dekel, Hacohen & Weinshall, "Active Learning Through a Covering Lens", 2022).

Put a ball around every row, and keep taking the ball that holds the most rows not yet covered.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from handful.features.blocks import map_blocks
from handful.features.kmeans import kmeans, nearest_centre
from handful.features.products import inner_products
from handful.strategies.base import Round
from handful.strategies.geometry import SampledStrategy, unit_embeddings
from handful.strategies.herding import cover

PURITY = 0.95
_BALLS_CHECKED = 2_000
_FEWEST_CLUSTERS = 10


@dataclass
class ProbCover(SampledStrategy):
    classes_needed = 0

    n_classes: int | None = None
    """How many k-means clusters stand in for classes: by default those seen, and at least 10."""

    def choose(self, state: Round, rows: Tensor, n: int) -> Tensor:
        points = unit_embeddings(state, rows)
        k = self.n_classes or max(state.examples.n_classes, _FEWEST_CLUSTERS)
        clusters = nearest_centre(points, kmeans(points, min(k, len(points)), state.generator))
        rim = rim_cosine(points, clusters)
        labelled = unit_embeddings(state, state.examples.rows)
        return cover(points, labelled, n, kernel=lambda cosines: cosines.gt_(rim))


def rim_cosine(points: Tensor, clusters: Tensor) -> float:
    """The cosine at the largest radius at which `PURITY` of the balls hold one cluster only.

    A ball is pure until it reaches the nearest point of another cluster, so the radius is a
    quantile of those distances. The first few thousand balls are enough to estimate it.
    """

    def nearest_stranger(balls: Tensor) -> Tensor:
        cosines = inner_products(points[balls], points)
        return cosines.masked_fill_(clusters[balls, None] == clusters, -1).amax(dim=1)

    balls = torch.arange(min(len(points), _BALLS_CHECKED), device=points.device)
    strangers = map_blocks(nearest_stranger, balls, len(points))
    rounding = 1e-6  # keeps the stranger that sets the radius outside its ball
    return float(strangers.quantile(PURITY, interpolation="higher")) + rounding
