"""What a strategy is given, and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import torch
from torch import Tensor

from handful.errors import InputError
from handful.features.pool import FeaturePool, Pool
from handful.models import MODELS, Examples, Model
from handful.models.estimator import EstimatorModel

T = TypeVar("T")


@dataclass(frozen=True)
class Round:
    """All that a strategy may know when it chooses. The pool's true labels are not in it."""

    pool: Pool
    examples: Examples
    candidates: Tensor
    """The rows that may be chosen, in rising order."""
    generator: torch.Generator
    """The only source of randomness. It lives on the CPU, so that devices agree."""
    fitted_model: Callable[[], Model[Any]]
    """Fits on first use, so a strategy that needs no model pays for none."""

    def model(self, kind: type[T]) -> T:
        """The fitted model, as the `kind` that the strategy says it needs."""
        model = self.fitted_model()
        assert isinstance(model, kind)
        return model

    def draw_seed(self) -> int:
        """A seed for something that cannot take the generator itself."""
        return int(torch.randint(2**62, (), generator=self.generator))

    def probabilities(self, rows: Tensor) -> Tensor:
        return self.fitted_model().probabilities(self.pool, rows)

    def embeddings(self, rows: Tensor) -> Tensor:
        """A frozen trunk's unit features, or else what the trained network's head sees."""
        if isinstance(self.pool, FeaturePool):
            return self.pool.take(rows)
        return self.fitted_model().embeddings(self.pool, rows)


class Strategy(ABC):
    """Chooses rows. Its constructor takes only settings, which protocols give by keyword."""

    needs: ClassVar[type] = Model
    """The kind of model that `select` asks for."""
    classes_needed: ClassVar[int] = 2
    """Until this many classes are known, the loop picks typical rows in the strategy's place."""

    def default_model(self, pool: Pool) -> Model[Any]:
        """The model to use when the user names none."""
        return MODELS.create("linear" if isinstance(pool, FeaturePool) else "student")

    def model_around(self, estimator: Any) -> Model[Any]:
        """The model to use when the user gives a scikit-learn classifier."""
        return EstimatorModel(estimator)

    def check(self, model: Model[Any]) -> None:
        if not isinstance(model, self.needs):
            raise InputError(
                f"The strategy {type(self).__name__} needs a {self.needs.__name__}, which "
                f"{type(model).__name__} is not. Leave the model out to get one that fits."
            )

    @abstractmethod
    def select(self, state: Round, n: int) -> Tensor:
        """`n` distinct rows from `state.candidates`, best first; 0 < n <= len(candidates)."""


class ScoreStrategy(Strategy):
    """Takes the candidates with the highest scores."""

    @abstractmethod
    def scores(self, state: Round) -> Tensor:
        """One number for each of `state.candidates`."""

    def select(self, state: Round, n: int) -> Tensor:
        return state.candidates[self.scores(state).topk(n).indices]
