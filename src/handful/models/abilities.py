"""What some models can do beyond giving probabilities. A strategy names one as its `needs`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from torch import Tensor, nn

from handful.features.pool import Pool


class Sampler(ABC):
    """Gives several predictions that differ: dropout masks, or the members of an ensemble."""

    @abstractmethod
    def sampled_probabilities(self, pool: Pool, rows: Tensor, n: int, seed: int) -> Tensor:
        """Of shape (samples, rows, classes). An ensemble gives one a member, whatever `n` is.

        A sample is one network: with the same seed, it is the same for every row of every call.
        """

    def why_samples_agree(self) -> str | None:
        """What to change, if this model's settings would make all of its samples the same."""
        return None


class Teacher(ABC):
    """Places rows in a space where each class has a centre."""

    @abstractmethod
    def centre_distances(self, pool: Pool, rows: Tensor) -> Tensor:
        """Squared distances, of shape (rows, classes)."""


class OpenSetModel(ABC):
    """Knows when a row is like none of the labelled classes."""

    @abstractmethod
    def outlier_probabilities(self, pool: Pool, rows: Tensor) -> Tensor:
        """From 0 to 1, of shape (rows,)."""

    def strangeness(self, pool: Pool, rows: Tensor) -> Tensor:
        """Ranks rows as `outlier_probabilities` does. Override it where those saturate at 1."""
        return self.outlier_probabilities(pool, rows)


class TorchClassifier(ABC):
    """Predicts with a plain torch module, which can be differentiated and exported."""

    @abstractmethod
    def classifier(self) -> nn.Module:
        """From a batch as `Pool.take` gives it to class logits; fitted, in evaluation mode."""


class Continuing(ABC):
    """May start a fit from the last one, which a run must therefore save in order to resume."""

    @abstractmethod
    def memory(self) -> dict[str, Tensor]:
        """What the next fit needs from this one: nothing, if it starts afresh."""

    @abstractmethod
    def recall(self, memory: dict[str, Tensor]) -> None:
        """Make the next fit start from what `memory` returned."""


def joint_memory(models: Sequence[object]) -> dict[str, Tensor]:
    """The memories of those of `models` that have one, in one table."""
    return {
        f"{place}/{key}": value
        for place, model in enumerate(models)
        if isinstance(model, Continuing)
        for key, value in model.memory().items()
    }


def recall_jointly(models: Sequence[object], memory: dict[str, Tensor]) -> None:
    for place, model in enumerate(models):
        if isinstance(model, Continuing):
            prefix = f"{place}/"
            model.recall(
                {k.removeprefix(prefix): v for k, v in memory.items() if k.startswith(prefix)}
            )
