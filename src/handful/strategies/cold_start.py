"""What to ask before there is a model to doubt anything."""

from torch import Tensor

from handful.features.blocks import sample
from handful.features.pool import FeaturePool
from handful.strategies.base import Round
from handful.strategies.herding import herd

_SAMPLE = 3_000


def typical_rows(state: Round, n: int) -> Tensor:
    """Rows that cover a sample of the pool; random rows where there are no features yet."""
    drawn = sample(state.candidates, max(_SAMPLE, n), state.generator)
    if not isinstance(state.pool, FeaturePool):
        return drawn[:n]
    return drawn[herd(state.pool.take(drawn), state.pool.take(state.examples.rows), n)]
