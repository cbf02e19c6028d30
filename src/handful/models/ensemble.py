"""Several students that differ only in their seeds (Beluch et al., 2018)."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from handful.errors import InputError
from handful.features.pool import Pool
from handful.models.base import Validation
from handful.models.student import Student


class MeanOf(nn.ModuleList):
    """The log of its members' mean probabilities."""

    def each(self, inputs: Tensor) -> Tensor:
        """Log-probabilities, of shape (rows, members, classes)."""
        return torch.stack([member(inputs) for member in self], dim=1).float().log_softmax(dim=2)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.each(inputs).logsumexp(dim=1) - math.log(len(self))


@dataclass(kw_only=True)
class Ensemble(Student):
    """It predicts with all its members. The last one's trunk gives the embeddings."""

    feature_network = "mlp"  # linear members would all reach the same weights

    members: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.members < 2 or self.retrain != "scratch":
            raise InputError("An ensemble needs 2 members or more, each trained from scratch.")

    def fit_targets(
        self,
        pool: Pool,
        rows: Tensor,
        targets: Tensor,
        n_classes: int,
        seed: int,
        validation: Validation | None = None,
    ) -> None:
        self._members = MeanOf()
        for member in range(self.members):
            super().fit_targets(pool, rows, targets, n_classes, seed + member, validation)
            self._members.append(super().classifier())

    def classifier(self) -> nn.Sequential:
        return nn.Sequential(self._members).eval()

    def sampled_probabilities(self, pool: Pool, rows: Tensor, n: int, seed: int) -> Tensor:
        return self.infer(self._members.each, pool, rows).exp().transpose(0, 1)

    def why_samples_agree(self) -> str | None:
        return None
