"""Any scikit-learn classifier as a head."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from handful.errors import InputError
from handful.features.blocks import map_blocks
from handful.features.pool import FeaturePool
from handful.models.base import Examples, Model


class EstimatorHead:
    """A fitted copy of `estimator`, whose logits are its log-probabilities or decision values."""

    def __init__(self, estimator: Any, features: Tensor, targets: Tensor, seed: int) -> None:
        from sklearn.base import clone
        from sklearn.dummy import DummyClassifier

        one_class = bool((targets == targets[0]).all())
        self._fitted = DummyClassifier() if one_class else clone(estimator)
        unseeded = [
            name
            for name, value in self._fitted.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        self._fitted.set_params(**dict.fromkeys(unseeded, seed % 2**32))
        self._fitted.fit(features.cpu().numpy(), targets.cpu().numpy())

    def logits(self, features: Tensor) -> Tensor:
        if len(features) == 0:
            return features.new_empty(0, len(self._fitted.classes_))
        inputs = features.cpu().numpy()
        if hasattr(self._fitted, "predict_proba"):
            return features.new_tensor(self._fitted.predict_proba(inputs)).clamp(min=1e-6).log()
        values = features.new_tensor(self._fitted.decision_function(inputs))
        return values if values.ndim == 2 else torch.stack([-values, values], dim=1) / 2


@dataclass
class EstimatorModel(Model[FeaturePool]):
    """A scikit-learn classifier on plain unit features."""

    pool_type = FeaturePool

    estimator: Any

    def fit(self, pool: FeaturePool, examples: Examples, seed: int) -> None:
        self.head = EstimatorHead(self.estimator, pool.take(examples.rows), examples.targets, seed)

    def probabilities(self, pool: FeaturePool, rows: Tensor) -> Tensor:
        width = pool.unit.shape[1]
        return map_blocks(lambda part: self.head.logits(pool.take(part)), rows, width).softmax(
            dim=1
        )


def check_estimator(estimator: Any) -> None:
    scores = hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")
    if isinstance(estimator, type) or not (scores and hasattr(estimator, "get_params")):
        raise InputError(
            f"{estimator!r} is not a model. Give a model's name, a handful Model, or an instance "
            "of a scikit-learn classifier with predict_proba or decision_function."
        )
