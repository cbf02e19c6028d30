"""Ensembles with variation ratios (Beluch, Genewein, Nürnberger & Köhler, "The Power of Ensembles
for Active Learning in Image Classification", 2018): the share of members outside the majority.
"""

from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from handful.features.pool import Pool
from handful.models import Model
from handful.models.ensemble import Ensemble
from handful.strategies.voting import VotingStrategy


@dataclass
class VariationRatio(VotingStrategy):
    needs = Ensemble

    samples: int = field(default=5, init=False)  # no setting: the model says how many vote

    def default_model(self, pool: Pool) -> Model[Any]:
        return Ensemble()

    def discord(self, shares: Tensor) -> Tensor:
        return 1 - shares.amax(dim=1)
