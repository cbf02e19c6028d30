"""What every model offers to the loop and to strategies."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Generic, NamedTuple, TypeVar

from torch import Tensor

from handful.features.pool import Pool

P = TypeVar("P", bound=Pool)


class Validation(NamedTuple):
    """Labelled inputs kept apart from the pool, for stopping and for choosing among rounds."""

    pool: Pool
    targets: Tensor
    """-1 for a class that the examples do not have yet."""


@dataclass(frozen=True)
class Examples:
    """The labelled rows of a pool. Classes are numbered from 0, and each has an example."""

    rows: Tensor
    targets: Tensor
    n_classes: int
    pseudo: Tensor
    """Whether each label came from a model rather than an oracle."""
    has_junk: bool = False
    """Whether the last class is junk. A model may treat it as it does any other."""
    validation: Validation | None = None

    @property
    def n_real_classes(self) -> int:
        return self.n_classes - self.has_junk


class Model(ABC, Generic[P]):
    """A head on a trunk. Its constructor takes only settings, which protocols give by keyword.

    The `pool` given to a fitted model is the one it was fitted on, or one made by `pool.like`.
    """

    pool_type: ClassVar[type] = Pool

    @abstractmethod
    def fit(self, pool: P, examples: Examples, seed: int) -> None:
        """Learn from one class or more. The loop calls this again whenever labels change."""

    @abstractmethod
    def probabilities(self, pool: P, rows: Tensor) -> Tensor:
        """Class probabilities, of shape (rows, classes)."""

    def embeddings(self, pool: P, rows: Tensor) -> Tensor:
        """What the head sees, of shape (rows, width)."""
        return pool.take(rows)


def margin(probabilities: Tensor) -> Tensor:
    """The top probability less the second."""
    if probabilities.shape[1] == 1:
        return probabilities[:, 0]
    top = probabilities.topk(2).values
    return top[:, 0] - top[:, 1]
