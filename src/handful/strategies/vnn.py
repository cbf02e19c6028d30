"""The two sampling rules of Mandivarapu, Camp & Estrada, "Deep Active Learning via Open Set
Recognition" (2020).
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from handful.errors import InputError
from handful.features.pool import Pool
from handful.models import Model
from handful.models.variational import VariationalModel
from handful.models.weibull import outlier_probability
from handful.strategies.base import Round, Strategy
from handful.strategies.certainty import LeastCertainty


class VariationalStrategy(Strategy):
    needs = VariationalModel

    def default_model(self, pool: Pool) -> Model[Any]:
        return VariationalModel()


class VnnUncertainty(VariationalStrategy, LeastCertainty):
    """Algorithm 2: the lowest top probability first."""


@dataclass
class VnnWeibull(VariationalStrategy):
    """Algorithm 3, within the band of outlier probabilities, 0.5 to 0.8, of section 3.2.2.

    The band comes first, highest first; then the rows below it, nearest first; and only then the
    total outliers above it, nearest first. The order runs straight on through the band's lower
    edge, so only its upper edge is a setting.
    """

    ceiling: float = 0.8
    """The band's upper edge. At 1, the highest are simply taken, as Algorithm 3 is printed."""

    def __post_init__(self) -> None:
        if not 0 <= self.ceiling <= 1:
            raise InputError(f"The setting ceiling must be from 0 to 1, not {self.ceiling}.")

    def select(self, state: Round, n: int) -> Tensor:
        strangeness = state.model(VariationalModel).strangeness(state.pool, state.candidates)
        rising = strangeness.argsort(stable=True)
        n_above = int((outlier_probability(strangeness) > self.ceiling).sum())
        the_rest, above = rising.split([len(rising) - n_above, n_above])
        return state.candidates[torch.cat([the_rest.flip(0), above])[:n]]
