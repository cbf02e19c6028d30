"""Uncertainty herding (Bae, Oliveira & Sutherland, "Uncertainty Herding: One Active Learning
Method for All Label Budgets", 2025).

MaxHerding with each row weighted by its uncertainty. The kernel narrows as labels grow dense, so
the rule moves from covering the pool towards asking for the smallest margins.
"""

import math
from dataclasses import dataclass

from torch import Tensor

from handful.features.neighbours import neighbour_graph
from handful.models.base import margin
from handful.strategies.base import Round
from handful.strategies.geometry import SampledStrategy, unit_embeddings
from handful.strategies.herding import herd

NARROWEST = 0.1
"""Two labelled copies would otherwise leave the kernel no width at all."""


@dataclass
class UncertaintyHerding(SampledStrategy):
    def choose(self, state: Round, rows: Tensor, n: int) -> Tensor:
        labelled = unit_embeddings(state, state.examples.rows)
        closest_cosine = float(neighbour_graph(labelled, 1).cosines.max())
        width = math.sqrt(max(2 - 2 * closest_cosine, NARROWEST**2))
        uncertainty = 1 - margin(state.probabilities(rows))
        return herd(unit_embeddings(state, rows), labelled, n, uncertainty, width)
