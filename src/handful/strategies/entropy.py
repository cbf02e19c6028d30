"""Choose the rows whose class probabilities have the most entropy (Settles, 2009)."""

import torch
from torch import Tensor

from handful.strategies.base import Round, ScoreStrategy


def entropy(probabilities: Tensor) -> Tensor:
    """In nats, over the last dimension."""
    terms: Tensor = torch.special.entr(probabilities)
    return terms.sum(dim=-1)


class Entropy(ScoreStrategy):
    def scores(self, state: Round) -> Tensor:
        return entropy(state.probabilities(state.candidates))
