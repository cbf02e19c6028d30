"""MaxHerding (Bae, Noh & Sutherland, "Generalized Coverage for More Robust Low-Budget Active
Learning", 2024): pick the rows that most raise the pool's kernel similarity to the labelled set.
"""

from dataclasses import dataclass

from torch import Tensor

from handful.strategies.base import Round
from handful.strategies.geometry import SampledStrategy, unit_embeddings
from handful.strategies.herding import herd


@dataclass
class MaxHerding(SampledStrategy):
    classes_needed = 0

    def choose(self, state: Round, rows: Tensor, n: int) -> Tensor:
        labelled = unit_embeddings(state, state.examples.rows)
        return herd(unit_embeddings(state, rows), labelled, n, width=1.0)
