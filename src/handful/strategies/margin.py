"""Choose by the gap between the two likeliest classes (Scheffer, Decomain & Wrobel, 2001)."""

from torch import Tensor

from handful.models.base import margin
from handful.strategies.base import Round, ScoreStrategy


class MaxMargin(ScoreStrategy):
    def scores(self, state: Round) -> Tensor:
        return margin(state.probabilities(state.candidates))


class MinMargin(MaxMargin):
    def scores(self, state: Round) -> Tensor:
        return -super().scores(state)
