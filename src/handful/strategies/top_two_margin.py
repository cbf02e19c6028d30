"""Choose by the gap between the two nearest class centres of a teacher (Sundriyal, 2020)."""

from typing import Any

from torch import Tensor

from handful.features.pool import Pool
from handful.models import MODELS, Model
from handful.models.abilities import Teacher
from handful.models.triplet import top_two_margin
from handful.strategies.base import Round, ScoreStrategy


class TopTwoMargin(ScoreStrategy):
    """The rows that the teacher is surest of: those to pseudo-label."""

    needs = Teacher

    def default_model(self, pool: Pool) -> Model[Any]:
        return MODELS.create("student-teacher")

    def scores(self, state: Round) -> Tensor:
        teacher = state.model(Teacher)  # type: ignore[type-abstract]
        return top_two_margin(teacher.centre_distances(state.pool, state.candidates))


class Reverse(TopTwoMargin):
    """The rows that the teacher is least sure of."""

    def scores(self, state: Round) -> Tensor:
        return -super().scores(state)


class Middle(TopTwoMargin):
    """The rows around the median rank."""

    def scores(self, state: Round) -> Tensor:
        ranks = super().scores(state).argsort(stable=True).argsort()
        return -(4 * ranks - 2 * len(ranks) + 1).abs()  # in quarter ranks, so that none tie
