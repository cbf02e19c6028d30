"""Logistic regression on a frozen trunk: the plain baseline."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor, nn

from handful.features.blocks import map_blocks
from handful.features.pool import FeaturePool
from handful.models.abilities import TorchClassifier
from handful.models.base import Examples, Model
from handful.models.logistic import balancing_weights, fit_logistic


@dataclass
class LinearModel(Model[FeaturePool], TorchClassifier):
    pool_type = FeaturePool

    c: float = 30.0
    """Inverse strength of the penalty, as in scikit-learn."""
    balanced: bool = False

    def fit(self, pool: FeaturePool, examples: Examples, seed: int) -> None:
        targets = F.one_hot(examples.targets, examples.n_classes).float()
        weights = balancing_weights(targets) if self.balanced else targets.sum(dim=1)
        self.head = fit_logistic(pool.take(examples.rows), targets, weights, self.c)

    def classifier(self) -> nn.Module:
        width, n_classes = self.head.weight.shape
        layer = nn.Linear(width, n_classes, device="meta")
        layer.load_state_dict({"weight": self.head.weight.T, "bias": self.head.bias}, assign=True)
        return layer.eval()

    def probabilities(self, pool: FeaturePool, rows: Tensor) -> Tensor:
        return map_blocks(
            lambda block: self.head.logits(pool.take(block)).softmax(dim=1),
            rows,
            pool.unit.shape[1],
        )
