"""Bayesian active learning by disagreement, with dropout (Gal, Islam & Ghahramani, 2017)."""

from dataclasses import dataclass

from torch import Tensor

from handful.strategies.entropy import entropy
from handful.strategies.sampling import SamplingStrategy


@dataclass
class Bald(SamplingStrategy):
    samples: int = 25

    def disagreement(self, probabilities: Tensor) -> Tensor:
        """The mutual information between a row's label and the network's weights."""
        return entropy(probabilities.mean(dim=0)) - entropy(probabilities).mean(dim=0)
