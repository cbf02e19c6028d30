"""Choose by the top class probability (Lewis & Gale, 1994)."""

from torch import Tensor

from handful.strategies.base import Round, ScoreStrategy


class MostCertainty(ScoreStrategy):
    def scores(self, state: Round) -> Tensor:
        return state.probabilities(state.candidates).amax(dim=1)


class LeastCertainty(MostCertainty):
    def scores(self, state: Round) -> Tensor:
        return -super().scores(state)
