"""DBAL (Gal, Islam & Ghahramani, "Deep Bayesian Active Learning with Image Data", 2017), by its
maximum-entropy rule: the entropy of the class probabilities averaged over dropout masks.
"""

from dataclasses import dataclass

from torch import Tensor

from handful.strategies.entropy import entropy
from handful.strategies.sampling import SamplingStrategy


@dataclass
class Dbal(SamplingStrategy):
    samples: int = 25

    def disagreement(self, probabilities: Tensor) -> Tensor:
        return entropy(probabilities.mean(dim=0))
