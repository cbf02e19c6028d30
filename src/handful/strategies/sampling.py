"""The base of strategies that score how several predictions of one row disagree."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from handful.errors import InputError
from handful.features.blocks import map_blocks
from handful.features.pool import Pool
from handful.models import MODELS, Model
from handful.models.abilities import Sampler
from handful.strategies.base import Round, ScoreStrategy


@dataclass
class SamplingStrategy(ScoreStrategy):
    needs = Sampler

    samples: int = 10

    def __post_init__(self) -> None:
        if self.samples < 2:
            raise InputError(f"The setting samples must be at least 2, not {self.samples}.")

    @abstractmethod
    def disagreement(self, probabilities: Tensor) -> Tensor:
        """One score a row, from probabilities of shape (samples, rows, classes)."""

    def default_model(self, pool: Pool) -> Model[Any]:
        return MODELS.create("student", dropout=0.5)

    def check(self, model: Model[Any]) -> None:
        super().check(model)
        if isinstance(model, Sampler) and (reason := model.why_samples_agree()):
            raise InputError(
                f"The strategy {type(self).__name__} cannot use this {type(model).__name__}: "
                f"{reason}."
            )

    def scores(self, state: Round) -> Tensor:
        model = state.model(Sampler)  # type: ignore[type-abstract]
        seed = state.draw_seed()
        return map_blocks(
            lambda rows: self.disagreement(
                model.sampled_probabilities(state.pool, rows, self.samples, seed)
            ),
            state.candidates,
            self.samples * state.examples.n_classes,
        )
