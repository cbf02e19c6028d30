"""What the strategies that work on the shape of the pool have in common."""

from abc import abstractmethod
from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor

from handful.features.blocks import sample
from handful.features.pool import FeaturePool
from handful.strategies.base import Round, Strategy
from handful.strategies.cold_start import typical_rows


def pool_embeddings(state: Round) -> Tensor:
    """Every row's embedding. A million frozen features are not copied."""
    if isinstance(state.pool, FeaturePool):
        return state.pool.unit
    return state.embeddings(state.pool.rows)


def unit_embeddings(state: Round, rows: Tensor) -> Tensor:
    embeddings = state.embeddings(rows)
    return embeddings if isinstance(state.pool, FeaturePool) else F.normalize(embeddings)


@dataclass
class SampledStrategy(Strategy):
    """Chooses within a seeded sample of the candidates, where there are many."""

    max_rows: int = 20_000
    """The sample's size. It grows to hold twice the batch."""

    @abstractmethod
    def choose(self, state: Round, rows: Tensor, n: int) -> Tensor:
        """`n` distinct positions in `rows`. They come shuffled, so that ties fall at random."""

    def select(self, state: Round, n: int) -> Tensor:
        if not isinstance(state.pool, FeaturePool) and state.examples.n_classes < 2:
            return typical_rows(state, n)  # a network has no embedding until it can be trained
        rows = sample(state.candidates, max(self.max_rows, 2 * n), state.generator)
        return rows[self.choose(state, rows, n)]
