"""The base of strategies in which each of several networks casts one vote."""

from abc import abstractmethod

import torch
from torch import Tensor

from handful.strategies.sampling import SamplingStrategy

_TIE_BREAK = 1e-4


class VotingStrategy(SamplingStrategy):
    @abstractmethod
    def discord(self, shares: Tensor) -> Tensor:
        """One score a row, from each class's share of the votes."""

    def disagreement(self, probabilities: Tensor) -> Tensor:
        """A few voters give few distinct scores. Among equals, the least certain comes first."""
        votes = probabilities.max(dim=2).indices.T
        counts = torch.zeros_like(probabilities[0]).scatter_add_(
            1, votes, probabilities.new_ones(votes.shape)
        )
        certainty = probabilities.mean(dim=0).amax(dim=1)
        return self.discord(counts / len(probabilities)) + _TIE_BREAK * (1 - certainty)
