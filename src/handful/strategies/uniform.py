"""Random choice: the baseline that every other strategy must beat."""

from torch import Tensor

from handful.features.blocks import sample
from handful.strategies.base import Round, Strategy


class Uniform(Strategy):
    classes_needed = 0

    def select(self, state: Round, n: int) -> Tensor:
        return sample(state.candidates, n, state.generator)
